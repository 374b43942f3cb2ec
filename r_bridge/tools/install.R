# Install the R package, what it needs from CRAN, and the Python side:
#
#     Rscript r_bridge/tools/install.R
#
# With --r-only, Python is left alone, as suits rpy2.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
package <- dirname(dirname(normalizePath(gsub("~+~", " ", script, fixed = TRUE))))

if (file.access(.libPaths()[1], 2) != 0) {
  personal <- path.expand(Sys.getenv("R_LIBS_USER"))
  dir.create(personal, recursive = TRUE, showWarnings = FALSE)
  .libPaths(c(personal, .libPaths()))
}
if (identical(getOption("repos")[["CRAN"]], "@CRAN@")) {
  options(repos = c(CRAN = getCRANmirrors(local.only = TRUE)$URL[1]))
}
install_absent <- function(names) {
  absent <- Filter(function(name) !nzchar(system.file(package = name)), names)
  if (length(absent)) install.packages(absent)
}
install_source <- function(path) {
  withCallingHandlers(install.packages(path, repos = NULL, type = "source"), warning = stop)
}

install_absent(c("generics", "knitr", "reticulate", "rlang", "rmarkdown"))
install_source(package)

if (!"--r-only" %in% commandArgs(trailingOnly = TRUE)) {
  cat("ssitr is ready, in R and in", ssitr::ssitr_install(dirname(package)), "\n")
}

# Only a built package has its vignette, which runs the Python side where there is one.
if (!rmarkdown::pandoc_available()) install_absent("markdown")
Sys.setenv(
  R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), RETICULATE_USE_MANAGED_VENV = "no"
)
setwd(tempdir())
if (tools::Rcmd(c("build", "--no-manual", shQuote(package))) != 0) {
  stop("ssitr is installed, but its vignette could not be built. The cause is above.")
}
install_source(Sys.glob("ssitr_*.tar.gz"))
