#' Recommend a treatment for each row
#'
#' @param object A fit of this package.
#' @param newdata A data frame; by default, the fit's `data`. A policy tree also takes a matrix.
#' @param type `"treatment"`; `"index"`, which is positive where a linear rule treats; or
#'   `"agreement"`, the share of resamples that make the same choice.
#' @param ... Not used; an unknown argument is an error.
#' @return One value for each row, `NA` where a covariate is missing that the fit always had.
#'   Treatments are a factor if the treatment was one, or had value labels.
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

#' The columns of a linear rule
#'
#' @param object A result of [ssitr()].
#' @param data A data frame; by default, the fit's `data`.
#' @param ... Not used.
#' @return A matrix with a row for each row of `data`, and a column for each coefficient.
#' @importFrom stats model.matrix
#' @export
model.matrix.ssitr <- function(object, data = NULL, ...) {
  new <- rule_frame(object, rows_or_fitted(object, data), "data")
  `colnames<-`(request_on(object, "columns", new = new), names(object$coefficients))
}

# A misspelled `newdata` must not silently give predictions for the fitted rows.
refuse_dots <- function(..., hint = "New rows are given as `newdata`.") {
  if (...length()) abort("Unused argument ", toString(...names()), ". ", hint)
}

on_rows <- function(object, member, newdata) {
  new <- rule_frame(object, rows_or_fitted(object, newdata), "newdata")
  request_on(object, "predict", member = member, new = new)
}

# The columns that the rule reads. Python computes the terms of a fit that R did not make.
rule_frame <- function(object, rows, argument) {
  if (is.null(object[["variables"]])) {
    return(with_labels(rows, label_categories(object)))
  }
  used <- Filter(function(variable) isTRUE(variable$in_rule), object$variables)
  as_frame(model_columns(used, rows, argument), nrow(rows))
}

rows_or_fitted <- function(object, newdata) {
  if (!is.null(newdata)) {
    return(check_frame(newdata, "newdata"))
  }
  data <- object[["frames"]]$data %||% abort("This fit holds no rows. Give `newdata`.")
  rows <- object$subset$data
  if (identical(rows, seq_len(nrow(data)))) data else data[rows, , drop = FALSE]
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
