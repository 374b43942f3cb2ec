session <- new.env(parent = emptyenv())

# What an R user needs to know beside a message that holds these words.
r_hints <- c(
  "fit_tree" = "In R, fit_tree is ssitr_tree().",
  "with `effects`" = "In R, that is ssitr_effects().",
  "get_dummies" = "In R, model.matrix() does.",
  "at position" = "Positions count from 0."
)

# Run one of the operations of ssitr.r.bridge, and signal its warnings and its error.
request <- function(operation, arguments = list()) {
  send <- getOption("ssitr.transport", reticulate_transport())
  released <- encode(as.list(session$released))
  session$released <- NULL
  reply <- decode(send(operation, encode(arguments), released))
  for (message in reply$warnings) warning(warningCondition(message, class = "ssitr_warning"))
  if (!is.null(reply$error)) {
    hints <- r_hints[vapply(names(r_hints), grepl, logical(1), reply$error, fixed = TRUE)]
    class <- if (isTRUE(reply$not_computed)) "ssitr_not_computed"
    abort(paste(c(reply$error, hints), collapse = " "), class = class)
  }
  reply$value
}

abort <- function(..., class = NULL) {
  stop(errorCondition(paste0(...), class = c(class, "ssitr_error")))
}

# Importing "ssitr" by that name makes reticulate look in the virtual environment "r-ssitr".
reticulate_transport <- function() {
  if (is.null(session$respond)) {
    session$respond <- tryCatch(
      {
        reticulate::import("ssitr")
        bridge <- reticulate::import("ssitr.r.bridge")
        # R ends without running Python's exit handlers.
        reg.finalizer(session, function(session) bridge$stop_workers(), onexit = TRUE)
        bridge$respond
      },
      error = abort_without_python
    )
  }
  session$respond
}

abort_without_python <- function(error) {
  python <- if (reticulate::py_available()) reticulate::py_config()$python
  abort(
    if (is.null(python)) "No Python could be started" else "The Python package ssitr cannot be ",
    if (!is.null(python)) paste("imported by the Python in use,", python),
    ": ", sub("\n.*", "", conditionMessage(error)), "\n",
    "Run ssitr::ssitr_install(\"<ssitr's source folder>\") and restart R, or set ",
    "RETICULATE_PYTHON to a Python that has ssitr."
  )
}

#' Install the Python side
#'
#' Installs the Python package ssitr, with what it needs, from its source folder or a wheel. It
#' goes into the Python that `RETICULATE_PYTHON` names, if that is set, and otherwise into the
#' virtual environment `r-ssitr`, which this package finds by itself.
#'
#' @param source The folder that holds ssitr's `pyproject.toml`, or a wheel.
#' @param python The Python, 3.11 or later, from which to make the virtual environment. By
#'   default, the newest that is found.
#' @return The path of the Python that now has ssitr, invisibly.
#' @examples
#' \dontrun{
#' ssitr_install("~/src/ssitr")
#' }
#' @export
ssitr_install <- function(source, python = NULL) {
  if (!any(file.exists(c(file.path(source, "pyproject.toml"), source[endsWith(source, ".whl")])))) {
    abort("`source` is '", source, "'. Give the folder that holds pyproject.toml, or a wheel.")
  }
  target <- Sys.getenv("RETICULATE_PYTHON")
  if (!nzchar(target)) {
    if (!reticulate::virtualenv_exists("r-ssitr")) {
      reticulate::virtualenv_create("r-ssitr", python, version = ">=3.11", packages = FALSE)
    }
    target <- reticulate::virtualenv_python("r-ssitr")
  }
  if (system2(target, c("-m", "pip", "install", shQuote(normalizePath(source)))) != 0) {
    abort("pip could not install ssitr into ", target, ". Its message above gives the cause.")
  }
  invisible(target)
}
