# The terms of a formula that R computes, as columns of each frame.

# In factor(g, labels = ...) the labels go with the levels that the fitted rows have.
with_fixed_levels <- function(x, state) {
  if (function_name(x) %in% c("factor", "ordered") && "labels" %in% names(x)) {
    x <- match.call(factor, x)
    if (is.null(x$levels)) x$levels <- levels(factor(compute_term(x$x, state$data, state$env)))
  }
  x
}

# Single rows and half of the rows must get the values that they get among all rows.
is_row_wise <- function(x, state, known) {
  columns <- as.list(state$data)[intersect(all.vars(x), names(state$data))]
  on_rows <- function(rows) suppressWarnings(eval(x, lapply(columns, `[`, rows), state$env))
  n <- nrow(state$data)
  whole <- tryCatch(on_rows(seq_len(n)), error = function(error) {
    if (!known) abort("Cannot compute the term ", as_text(x), ": ", conditionMessage(error))
  })
  if (!known && NCOL(whole) > 1) {
    abort(
      "The term ", as_text(x), " has ", NCOL(whole), " columns, and only its first would be ",
      "used. Give each column as a term of its own. Censored outcomes are not supported."
    )
  }
  agrees <- function(rows) {
    part <- tryCatch(on_rows(rows), error = function(error) NULL)
    isTRUE(all.equal(as.vector(part), as.vector(whole[rows]), check.attributes = FALSE))
  }
  subsets <- c(as.list(unique(round(seq(1, n, length.out = 8)))), list(n:ceiling(n / 2)))
  is.atomic(whole) && length(whole) == n && all(vapply(subsets, agrees, logical(1)))
}

# The term keeps copies of the variables and functions that it uses, for saveRDS.
computed_column <- function(name, x, state) {
  for (symbol in unique(all.names(x))) {
    mode <- if (symbol %in% setdiff(all.vars(x), names(state$data))) "any" else "function"
    found <- get0(symbol, state$env, mode)
    if (!is.null(found)) state$scope[[symbol]] <- found
  }
  state$terms[[name]] <- x
  as.name(name)
}

# A frame that lacks a term's columns goes without it, which is an error where it is needed.
add_computed <- function(data, computed, only = names(computed$terms)) {
  if (!length(only) || !is.data.frame(data)) {
    return(data)
  }
  columns <- as.list(data)
  for (name in only) {
    term <- computed$terms[[name]]
    used <- intersect(all.vars(term), names(computed$columns))
    if (all(used %in% names(data))) {
      values <- Map(like_fitted, columns[used], computed$columns[used], used)
      columns[[name]] <- compute_term(term, values, computed$scope)
    }
  }
  structure(columns, class = "data.frame", row.names = .set_row_names(nrow(data)))
}

# A factor's codes and order must be those of the fit, however a new frame spells it.
like_fitted <- function(values, fitted, name) {
  if (!is.factor(fitted) || identical(attributes(values), attributes(fitted))) {
    return(if (is.factor(values) && is.character(fitted)) as.character(values) else values)
  }
  unseen <- setdiff(as.character(values), c(levels(fitted), NA))
  if (length(unseen)) {
    abort(
      "'", name, "' has the level '", unseen[1], "', which `data` did not have. Recode it as one ",
      "of ", toString(levels(fitted), 200), ", or make it missing."
    )
  }
  factor(as.character(values), levels(fitted), ordered = is.ordered(fitted))
}

compute_term <- function(term, data, scope) {
  tryCatch(eval(term, data, scope), error = function(error) {
    abort("Cannot compute the term ", as_text(term), ": ", conditionMessage(error))
  })
}
