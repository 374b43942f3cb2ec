# A call with all that it learns from the fitted rows written in, so that it means the same in
# any rows. This is model.frame()'s "predvars", applied at every depth of the call.

# With `transforms = FALSE`, only constants and statistics such as median(x) are written in.
learn_call <- function(x, columns, scope, transforms = TRUE) {
  reads <- intersect(symbols(x), names(columns))
  if (!is.language(x) || (is.name(x) && length(reads)) || called(x) %in% c("function", "~")) {
    return(x)
  }
  if (length(reads)) {
    for (at in evaluated_parts(x)) x[at] <- list(learn_call(x[[at]], columns, scope, transforms))
  }
  value <- value_to_learn_from(x, columns[reads], scope)
  if (is.null(value) || (!length(reads) && !is.atomic(value))) {
    x
  } else if (!length(reads) || attr(value, "ssitr_rows") != NROW(value)) {
    `attr<-`(value, "ssitr_rows", NULL)
  } else if (transforms) {
    fix_transform(x, value, columns, scope)
  } else {
    x
  }
}

# poly() refuses missing values and median() returns one, so both then get the complete rows.
value_to_learn_from <- function(x, columns, scope) {
  on_rows <- function(rows) {
    value <- tryCatch(suppressWarnings(eval(x, rows, scope)), error = function(error) NULL)
    if (is.atomic(value) || is.list(value) || typeof(value) == "closure") {
      if (!is.null(value)) structure(value, ssitr_rows = if (length(rows)) NROW(rows[[1]]))
    }
  }
  value <- on_rows(columns)
  failed <- is.null(value) || (is.atomic(value) && all(is.na(value)))
  if (failed && length(columns)) on_rows(take_rows(columns, complete_rows(columns))) else value
}

fix_transform <- function(x, value, columns, scope) {
  is_one_of <- function(...) any(vapply(list(...), identical, TRUE, eval(x[[1]], scope)))
  argument <- function(code) eval(code, columns, scope)
  if (is_one_of(scale, center_values)) {
    constant <- function(name) attr(value, paste0("scaled:", name)) %||% FALSE
    return(as.call(list(scale, match.call(scale, x)$x, constant("center"), constant("scale"))))
  }
  if (is_one_of(cut)) {
    x <- match.call(cut.default, x)
    if (is.numeric(x$breaks) && length(x$breaks) == 1) {
      x$breaks <- even_breaks(argument(x$x), x$breaks)
    }
  }
  if (!is.factor(value)) {
    return(tryCatch(stats::makepredictcall(value, x), error = function(error) x))
  }
  if (is_one_of(as_category, with_reference, stats::C, stats::relevel)) {
    x <- match.call(eval(x[[1]], scope), x)[[2]]
  } else if (is_one_of(factor, ordered)) {
    x <- match.call(factor, x)
    if (is.null(x$levels) && !is.null(x$labels)) {
      x$levels <- levels(factor(argument(x$x)))
      x$x <- with_levels(x$x, factor(NULL, x$levels))
    }
  }
  with_levels(x, value[0])
}

with_levels <- function(x, fitted) {
  as.call(list(like_fitted, x, fitted, toString(symbols(x))))
}

# The breaks that cut() makes from a number of intervals.
even_breaks <- function(x, count) {
  ends <- range(x, na.rm = TRUE)
  breaks <- seq(ends[1], ends[2], length.out = as.integer(count + 1))
  replace(breaks, c(1, length(breaks)), ends + c(-1, 1) * diff(ends) / 1000)
}

# A factor's codes and order must be those of the fit, however a new frame spells it.
like_fitted <- function(values, fitted, name) {
  if (is.factor(values) && is.character(fitted)) {
    return(as.character(values))
  }
  if (!is.factor(fitted) || identical(attributes(values), attributes(fitted))) {
    return(values)
  }
  if (!is.factor(values)) values <- factor(values)
  codes <- match(levels(values), levels(fitted))[values]
  if (any(unseen <- is.na(codes) & !is.na(values))) {
    abort(
      "'", name, "' has the level '", values[unseen][1], "', which the fit never saw. Recode it ",
      "as one of ", toString(levels(fitted), 200), ", or make it missing."
    )
  }
  `attributes<-`(codes, attributes(unname(fitted)))
}

# The names that a call reads as values; all.vars() also counts the w of d$w.
symbols <- function(x) {
  if (is.name(x)) {
    return(setdiff(as.character(x), ""))
  }
  if (is.call(x)) {
    unique(unlist(lapply(as.list(x)[evaluated_parts(x)], symbols)))
  }
}

evaluated_parts <- function(x) {
  if (called(x) %in% c("::", ":::")) {
    return(integer())
  }
  parts <- if (called(x) %in% c("$", "@")) 2 else seq_along(x)
  empty <- vapply(as.list(x)[parts], identical, TRUE, quote(expr = ))
  parts[!empty & (parts > 1 | is.call(x[[1]]))]
}

# The name of the function that is called, without its package.
called <- function(x) {
  head <- if (is.call(x)) x[[1]]
  if (is.call(head) && identical(head[[1]], quote(`::`))) head <- head[[3]]
  if (is.name(head)) as.character(head) else ""
}
