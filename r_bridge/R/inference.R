#' Intervals and covariance of a linear rule's coefficients
#'
#' Both come from the fit's resamples. `nobs()` counts the labeled rows, and [df.residual()] gives
#' the degrees of freedom that `mice::pool()` needs.
#'
#' @param object A result of [ssitr()]; for `nobs()`, also of [ssitr_fuse()] or [ssitr_tree()].
#' @param parm The names or positions of the coefficients; by default, all.
#' @param level The coverage.
#' @param method `"skew"`, which adjusts for the skew of a unit-norm estimate, `"percentile"` or
#'   `"normal"`.
#' @param ... Not used.
#' @return `confint()` and `vcov()` return matrices, as they do for [lm()].
#' @inherit ssitr examples
#' @export
confint.ssitr <- function(object, parm, level = 0.95, method = "skew", ...) {
  alpha <- check_level(level)
  limits <- as.matrix(ask(object, "conf_int", alpha = alpha, method = method))
  percent <- format(100 * c(alpha / 2, 1 - alpha / 2), trim = TRUE, scientific = FALSE, digits = 3)
  dimnames(limits) <- list(names(object$coefficients), paste(percent, "%"))
  if (missing(parm)) limits else limits[parm, , drop = FALSE]
}

#' @rdname confint.ssitr
#' @importFrom stats vcov
#' @export
vcov.ssitr <- function(object, ...) {
  names <- names(object$coefficients)
  structure(as.matrix(ask(object, "cov_params")), dimnames = list(names, names))
}

#' @rdname confint.ssitr
#' @importFrom stats nobs
#' @export
nobs.ssitr_result <- function(object, ...) {
  if (is.null(object[["rows"]])) object$nodes$n[1] else object$rows[["labeled"]]
}

#' What a rule is worth
#'
#' Each row is scored by a rule and models that were fitted without it. This is computed on first
#' use.
#'
#' @param object A result of [ssitr()] or [ssitr_tree()]; for `leaves()`, only the latter.
#' @param level The coverage of the intervals.
#' @param ... Not used.
#' @return `value()` returns a data frame with the rows `rule`, `observed` and one `all <label>`
#'   for each arm or group. Its columns are `value`, `se`, `lower` and `upper`, in the outcome's
#'   units, and `gain`, `gain_se`, `gain_lower` and `gain_upper`, which pair the rule with that
#'   row and are positive where the rule is better. `leaves()` returns each leaf's rule, size and
#'   gain over observed care.
#' @examplesIf ssitr_available()
#' set.seed(1)
#' trial <- data.frame(x = rnorm(300), a = rbinom(300, 1, 0.5))
#' trial$y <- with(trial, a * x + rnorm(300))
#' value(ssitr(y ~ a | x, trial, n_resamples = 0))
#' @export
value <- function(object, ...) {
  UseMethod("value")
}

#' @rdname value
#' @export
value.ssitr_result <- function(object, level = 0.95, ...) {
  refuse_dots(..., hint = "The coverage is given as `level`.")
  check_kind(object, c("ssitr", "ssitr_tree"))
  ask_and_keep(object, "value", alpha = check_level(level))
}

# future has a generic of this name too. Each package's works, whichever masks the other.
#' @rawNamespace S3method(future::value, ssitr_result)
#' @export
value.default <- function(object, ...) {
  if (!isNamespaceLoaded("future")) check_kind(object, c("ssitr", "ssitr_tree"))
  future::value(object, ...)
}

#' @rdname value
#' @export
leaves <- function(object, level = 0.95) {
  check_kind(object, "ssitr_tree")
  leaves <- ask_and_keep(object, "leaves", alpha = check_level(level))
  leaves$node <- leaves$node + 1L
  leaves
}

#' What lies behind a fit
#'
#' @param object For `diagnostics()`, a result of [ssitr()] or [ssitr_tree()]. For `scores()`, one
#'   of [ssitr_tree()]. For `stability()` and `weights()`, one of [ssitr_fuse()].
#' @param ... Not used.
#' @return `diagnostics()` reports overlap, balance, and labeled against unlabeled rows, in the
#'   form of [summary.ssitr_result()]. `stability()` gives the share of resamples that fuse each
#'   pair of arms. `scores()` gives the doubly robust score of each row of the data under each
#'   label, and `weights()` its calibration weight; both are `NA` in rows that are not labeled.
#' @inherit ssitr_fuse examples
#' @export
diagnostics <- function(object) {
  check_kind(object, c("ssitr", "ssitr_tree"))
  structure(ask_and_keep(object, "diagnostics"), class = "ssitr_summary")
}

#' @rdname diagnostics
#' @export
stability <- function(object) {
  check_kind(object, "ssitr_fusion")
  shares <- as.matrix(ask_and_keep(object, "stability")[-1])
  structure(shares, dimnames = list(object$arms, object$arms))
}

#' @rdname diagnostics
#' @export
scores <- function(object) {
  check_kind(object, "ssitr_tree")
  as.matrix(by_row(object, "scores"))
}

#' @rdname diagnostics
#' @importFrom stats weights
#' @export
weights.ssitr_fusion <- function(object, ...) {
  by_row(object, "weights")
}

by_row <- function(object, member) {
  request_on(object, "by_row", member = member, n_rows = nrow(object$recipe$arguments$data))
}

check_kind <- function(object, classes) {
  if (!inherits(object, classes)) {
    makers <- paste0(sub("_fusion", "_fuse", classes), "()", collapse = " or ")
    abort("`object` is of class ", class(object)[1], ". Give a result of ", makers, ".")
  }
  object
}
