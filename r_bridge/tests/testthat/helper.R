skip_without_python <- function() {
  if (isTRUE(as.logical(Sys.getenv("CI")))) {
    ssitr_calibrate(0:1, 0.5)
  }
  skip_if_not(ssitr_available(), "the Python package ssitr cannot be imported")
}

make_trial <- function(n = 240, seed = 1) {
  set.seed(seed)
  trial <- data.frame(
    x = rnorm(n), z = runif(n, 1, 3), a = rbinom(n, 1, 0.5), count = rpois(n, 4),
    flag = runif(n) < 0.5, text = sample(c("north", "south"), n, TRUE),
    stage = factor(sample(c("lo", "mid", "hi"), n, TRUE), c("lo", "mid", "hi")),
    arm = factor(rep_len(c("D", "C", "B", "A"), n), c("D", "C", "B", "A"))
  )
  trial$y <- trial$z + 2 * trial$a * trial$x + rnorm(n)
  trial$w <- ifelse(trial$arm %in% c("A", "B"), 2, -2) * trial$x + rnorm(n)
  trial
}

quick <- function(formula, data, ...) {
  ssitr(formula, data, n_resamples = 0, seed = 1, ...)
}

# What readRDS gives in another process: no live Python result has the fit's identifier.
as_restored <- function(fit) {
  copy <- unserialize(serialize(fit, NULL))
  assign("id", "another process's", copy$cache)
  copy
}
