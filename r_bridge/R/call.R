# The path from an entry point's call to its fit.

# Python gets only the arguments that the caller gave, so its own defaults govern.
fit_formula <- function(operation, call, frame, caller) {
  prepared <- prepare(call, frame, caller)
  recipe <- c(operation = operation, prepared)
  fit <- run(recipe)
  fit$call <- call
  fit$recipe <- recipe
  fit$computed <- recipe$computed
  fit$seed <- recipe$arguments$rng
  if (inherits(frame$formula, "formula")) fit$formula <- frame$formula
  if (!is.null(fit[["fusion"]])) {
    fit$fusion[c("formula", "computed")] <- fit[c("formula", "computed")]
    fit$fusion$recipe <- c(recipe, part = "fusion")
  }
  fit
}

run <- function(recipe) {
  arguments <- recipe$arguments
  for (name in intersect(c("data", "unlabeled"), names(arguments))) {
    arguments[name] <- list(add_computed(arguments[[name]], recipe$computed))
  }
  if (inherits(arguments[["fuse"]], "ssitr_fusion")) arguments$fuse <- revive(arguments$fuse)
  fit <- request(recipe$operation, arguments)
  if (is.null(recipe$part)) fit else fit[[recipe$part]]
}

prepare <- function(call, frame, caller) {
  if (!all(c("formula", "data") %in% names(call))) {
    abort("Give a formula and a data frame, as in (y ~ a | x1 + x2, data).")
  }
  data <- check_frame(frame$data, "data")
  given <- setdiff(names(call)[-1], "seed")
  bare <- Filter(
    function(name) is.name(call[[name]]) && as.character(call[[name]]) %in% names(data),
    intersect(given, c("propensity", "weights", "cluster"))
  )
  arguments <- c(mget(setdiff(given, bare), frame), lapply(as.list(call)[bare], as.character))
  if (!is.null(arguments$unlabeled)) check_frame(arguments$unlabeled, "unlabeled")
  for (name in intersect(given, c("adjust", "balance"))) {
    if (is.character(arguments[[name]]) && all(arguments[[name]] %in% names(data))) {
      arguments[[name]] <- as.list(unname(arguments[[name]]))
    }
  }
  arguments$rng <- check_seed(frame$seed)
  translate_formulas(arguments, data, caller)
}

check_frame <- function(x, name) {
  if (!is.data.frame(x)) {
    abort("`", name, "` must be a data frame, not a ", class(x)[1], ". Use as.data.frame().")
  }
  x
}

check_seed <- function(seed) {
  if (is.null(seed)) {
    return(sample.int(.Machine$integer.max, 1))
  }
  if (!is.numeric(seed) || !isTRUE(seed >= 0 & seed <= 2^53 & seed == round(seed))) {
    abort("`seed` is ", deparse1(seed), ". Give one whole number that is 0 or more.")
  }
  unname(seed)
}

check_level <- function(level, name = "level") {
  if (!is.numeric(level) || !isTRUE(level > 0 & level < 1)) {
    abort("`", name, "` is ", deparse1(level), ". Give a number between 0 and 1, such as 0.95.")
  }
  # 1 - 0.95 is not the 0.05 that Python would be given.
  as.numeric(format(1 - level, digits = 13, decimal.mark = "."))
}
