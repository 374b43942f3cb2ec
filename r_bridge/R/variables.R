# R computes every variable of a formula, and Python receives it as plain columns.
#
# A variable is a list of its `label` in terms(), its `code` as written, the `fitted` columns that
# it reads (with no rows), and, unless it is a bare column, the learned `call` and its `scope`.

learn_variable <- function(code, label, frames, env, row_wise = TRUE) {
  code <- without_survival_prefix(code)
  reads <- intersect(symbols(code), names(frames$data))
  if (!length(reads)) abort_without_column(c(symbols(code), label)[1], frames$data, "data")
  columns <- stack_columns(frames, reads)
  variable <- list(label = label, code = code, fitted = take_rows(columns, 0))
  if (is.name(code)) {
    return(c(variable, list(value = columns[[1]], labels = value_labels(frames$data[[reads]]))))
  }
  env <- with_transforms(env, code)
  variable$scope <- copy_scope(code, env, reads)
  variable["call"] <- list(learn_call(code, columns, variable$scope))
  variable$value <- compute_call(variable, columns)
  same_gaps <- length(reads) == 1 &&
    identical(unname(complete_rows(columns)), unname(complete_rows(variable["value"])))
  if (same_gaps && anyNA(variable$value)) variable$gaps_of <- reads
  plain <- is.numeric(columns[[1]]) && !is.object(columns[[1]]) && !is.matrix(columns[[1]])
  if (same_gaps && plain && is.numeric(variable$value)) variable$transform_of <- reads
  if (row_wise) check_row_wise(variable, columns, env)
  variable
}

compute_call <- function(variable, columns) {
  force(columns)
  value <- tryCatch(eval(variable$call, columns, variable$scope), error = function(error) {
    # Splines fail where no row has a value.
    if (!is.null(variable$value) && !any(complete <- complete_rows(columns))) {
      return(take(variable$value, rep(NA_integer_, length(complete))))
    }
    if (inherits(error, "ssitr_error")) stop(error)
    abort("Cannot compute the term ", variable$label, ": ", conditionMessage(error))
  })
  if (!is.atomic(value) || NROW(value) != NROW(columns[[1]])) abort_not_row_wise(variable)
  check_defined(variable$label, value, columns)
  if (is.matrix(value) && ncol(value) == 1) as.vector(value) else value
}

# log(-1), or an interval that Surv() cannot read, must not pass for a missing value.
check_defined <- function(label, value, columns) {
  undefined <- if (inherits(value, "Surv")) is.na(value) else if (is.double(value)) is.nan(value)
  if (any(undefined) && length(rows <- which(rowSums(cbind(undefined)) & complete_rows(columns)))) {
    abort(
      "The term ", label, " is undefined in ", length(rows), " of the rows, first in row ", rows[1],
      ". Correct those values, make them missing, or choose a transform that covers them."
    )
  }
}

# The learned call must give what the written one does, and the same in single rows as in all.
check_row_wise <- function(variable, columns, env) {
  attempt <- function(value) tryCatch(suppressWarnings(value), error = function(error) NULL)
  plain <- function(value) as.vector(if (is.factor(value)) value else unclass(value))
  same <- function(one, other) isTRUE(all.equal(plain(one), plain(other)))
  agrees <- function(rows) {
    same(attempt(compute_call(variable, take_rows(columns, rows))), take(variable$value, rows))
  }
  written <- attempt(eval(variable$code, columns, env))
  known <- !is.na(plain(written))
  n <- NROW(variable$value)
  subsets <- c(as.list(unique(round(seq(1, n, length.out = 8)))), list(n:ceiling(n / 2)))
  if (any(known) && !same(plain(written)[known], plain(variable$value)[known])) {
    abort_not_row_wise(variable)
  }
  if (!all(vapply(subsets, agrees, TRUE))) abort_not_row_wise(variable)
}

abort_not_row_wise <- function(variable) {
  abort(
    "The term ", variable$label, " does not give one value for each row from that row alone, so ",
    "it would mean something else in other rows. Compute it as a column of the data."
  )
}

abort_without_column <- function(name, data, argument) {
  close <- names(data)[utils::adist(name, names(data), ignore.case = TRUE) <= nchar(name) / 4]
  abort(
    "`", argument, "` has no column '", name, "'. ",
    if (length(close)) paste0("Did you mean '", close[1], "'?") else "Add it, or change the term."
  )
}

# The columns that Python gets for these rows. A variable is left out if the rows lack one of
# its columns, unless the rule reads it.
model_columns <- function(variables, data, argument) {
  columns <- lapply(unname(variables), function(variable) {
    absent <- setdiff(names(variable$fitted), names(data))
    if (!length(absent)) {
      python_columns(variable, compute_variable(variable, data))
    } else if (isTRUE(variable$in_rule)) {
      abort_without_column(absent[1], data, argument)
    }
  })
  do.call(c, columns)
}

compute_variable <- function(variable, data) {
  columns <- read_columns(data, names(variable$fitted))
  if (is.name(variable$code)) {
    return(columns[[1]])
  }
  compute_call(variable, Map(like_fitted, columns, variable$fitted, names(columns)))
}
