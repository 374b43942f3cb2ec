#' Recommend a treatment for each row
#'
#' @param object A fit of this package.
#' @param newdata A data frame; by default, the fit's `data`. A policy tree also takes a matrix.
#' @param type `"treatment"`; `"index"`, which is positive where a linear rule treats; or
#'   `"agreement"`, the share of resamples that make the same choice.
#' @param ... Not used; an unknown argument is an error.
#' @return One value for each row, `NA` where a covariate is. Treatments are a factor if the
#'   treatment was one.
#' @examplesIf ssitr_available()
#' tree <- ssitr_policy_tree(cbind(age = c(30, 45, 60)), cbind(drug = 3:1, surgery = 1:3))
#' predict(tree, cbind(age = c(20, 80)))
#' @export
predict.ssitr <- function(object, newdata = NULL, type = c("treatment", "index", "agreement"),
                          ...) {
  refuse_dots(...)
  switch(match.arg(type),
    treatment = predict.ssitr_result(object, newdata),
    index = on_rows(object, "decision_function", newdata),
    agreement = on_rows(object, "recommend", newdata)$agreement
  )
}

#' @rdname predict.ssitr
#' @export
predict.ssitr_result <- function(object, newdata = NULL, ...) {
  refuse_dots(...)
  like_treatment(on_rows(object, "predict", newdata), object)
}

#' @rdname predict.ssitr
#' @export
predict.ssitr_policy_tree <- function(object, newdata, ...) {
  refuse_dots(...)
  if (object$by_position && !is.null(dim(newdata))) newdata <- unname(as.matrix(newdata))
  request_on(object, "predict", member = "predict", new = as_table(newdata))
}

# A misspelled `newdata` must not silently give predictions for the fitted rows.
refuse_dots <- function(...) {
  if (...length()) {
    abort("Unused argument ", toString(...names()), ". New rows are given as `newdata`.")
  }
}

on_rows <- function(object, member, newdata) {
  new <- with_terms_of(object, rows_or_fitted(object, newdata))
  request_on(object, "predict", member = member, new = new)
}

# Add the columns that R computes for the rule, though not those for its outcome or confounders.
with_terms_of <- function(object, rows) {
  used <- if (length(object$computed$terms)) ask(object, "spec.variables")
  add_computed(rows, object$computed, intersect(names(object$computed$terms), used))
}

rows_or_fitted <- function(object, newdata) {
  if (is.null(newdata)) newdata <- object$recipe$arguments$data
  if (is.null(newdata)) abort("This fit holds no rows. Give `newdata`.")
  check_frame(newdata, "newdata")
}

like_treatment <- function(values, object) {
  given <- object$recipe$arguments$data[[object$treatment]]
  labels <- if (is.null(object$groups)) object$arms else unique(object$groups)
  if (!is.factor(given)) {
    plain <- is.numeric(labels) && is.double(given)
    return(as.vector(values, if (plain) "double" else typeof(labels)))
  }
  if (all(labels %in% levels(given))) {
    factor(values, levels(given), ordered = is.ordered(given))
  } else {
    factor(values, labels)
  }
}
