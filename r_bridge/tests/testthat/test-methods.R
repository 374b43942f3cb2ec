skip_without_python()
trial <- make_trial()
trial$y[1:20] <- NA
fit <- ssitr(y ~ a | x + z, trial, n_resamples = 50, seed = 1)
fusion <- ssitr_fuse(w ~ arm | x, trial, n_resamples = 3, seed = 1)
tree <- ssitr_tree(w ~ arm | x + z, trial, depth = 1, seed = 1)
policy <- ssitr_policy_tree(trial["x"], cbind(treat = trial$x, wait = 0), depth = 1)

test_that("set.seed governs, unless a seed is given", {
  draw <- function(...) ssitr(y ~ a | x, trial, n_resamples = 5, ...)$resamples
  set.seed(3)
  first <- draw()
  expect_false(identical(draw(), first))
  set.seed(3)
  expect_identical(draw(), first)
  state <- .Random.seed
  expect_identical(draw(seed = 4), draw(seed = 4))
  expect_identical(.Random.seed, state)
})

test_that("the usual generics agree with the resamples", {
  expect_equal(nobs(fit), 220)
  expect_equal(cov2cor(vcov(fit)), cor(fit$resamples))
  expect_equal(
    confint(fit, "x", 0.9, "percentile"),
    rbind(x = setNames(quantile(fit$resamples[, "x"], c(0.05, 0.95)), c("5 %", "95 %")))
  )
  expect_equal(coef(summary(fit))[, "Std. Error"], sqrt(diag(vcov(fit))))
  expect_equal(rownames(value(fit)), c("rule", "observed", "all 0", "all 1"))
  expect_named(coef(update(fit, formula = y ~ a | x)), c("(Intercept)", "x"))
  expect_error(confint(fit, level = 95), "between 0 and 1")
  expect_error(predict(fit, data = trial), "newdata")
})

test_that("every fit prints, summarises, plots and tidies", {
  pdf(NULL)
  on.exit(dev.off())
  for (each in list(fit, fusion, tree, policy)) {
    expect_output(print(each), "tree|Fusion|rule")
    expect_output(print(summary(each)), "tree|fusion|rule")
    expect_identical(plot(each, main = "A title"), each)
    expect_true("term" %in% names(tidy(each)))
    expect_equal(nrow(glance(each)), 1)
    expect_identical(augment(each, newdata = trial)$.treatment, predict(each, trial))
  }
  expect_identical(plot(tree, "value"), tree)
  expect_output(print(diagnostics(fit)), "Overlap")
})

test_that("broom and modelsummary take a fit", {
  skip_if_not_installed("broom")
  skip_if_not_installed("modelsummary")
  tidied <- broom::tidy(fit, conf.int = TRUE, conf.level = 0.8)
  expect_equal(tidied$conf.low, unname(confint(fit, level = 0.8)[, 1]))
  expect_equal(broom::augment(fit)[names(trial)], trial)
  table <- modelsummary::modelsummary(list(rule = fit, lm = lm(y ~ x, trial)), "data.frame")
  cell <- function(term) table$rule[table$term == term][1]
  expect_equal(cell("x"), sprintf("%.3f", coef(fit)[["x"]]))
  expect_equal(cell("Num.Obs."), "220")
  expect_equal(as.numeric(cell("value")), signif(value(fit)["rule", "value"], 4))
  expect_true(all(is.na(tidy(quick(y ~ a | x, trial), conf.int = TRUE)$conf.low)))
})

test_that("fusion and trees find the groups, and keep rows in their places", {
  expect_equal(fusion$groups, c(D = "D / C", C = "D / C", B = "B / A", A = "B / A"))
  expect_equal(stability(fusion)["A", ], c(D = 0, C = 0, B = 1, A = 1))
  expect_equal(ssitr_tree(w ~ arm | x, trial, depth = 1, fuse = fusion)$groups, fusion$groups)
  expect_equal(leaves(tree)$rule, tree$nodes$rule[leaves(tree)$node])
  holed <- transform(trial, w = replace(w, 3, NA))
  weights <- weights(ssitr_fuse(w ~ arm | x, holed))
  expect_equal(which(is.na(weights)), 3)
  expect_equal(sum((weights * trial$x)[trial$arm == "A"]), mean(trial$x))
  expect_equal(which(is.na(scores(ssitr_tree(w ~ arm | x, holed, depth = 0))[, 1])), 3)
})

test_that("a policy tree counts unnamed columns and actions from 1", {
  rewards <- cbind(trial$x, 0, -1)
  unnamed <- ssitr_policy_tree(cbind(trial$z, trial$x), rewards, depth = 1)
  expect_equal(unnamed$nodes$column[1], "X2")
  expect_equal(predict(unnamed, trial[c("z", "x")]), max.col(rewards))
  expect_equal(predict(unnamed, cbind(0, 1)), 1)
  expect_equal(unnamed$total_reward, sum(pmax(trial$x, 0)))
})

test_that("rules are compared and evaluated", {
  expect_output(print(ssitr_compare(full = fit, quick(y ~ a | z, trial))), "full.*corrected")
  other <- make_trial(seed = 2)
  by_fit <- ssitr_evaluate(y ~ a | x + z, other, fit, seed = 1)
  expect_equal(ssitr_evaluate(y ~ a | x + z, other, function(d) predict(fit, d), seed = 1), by_fit)
  expect_error(ssitr_evaluate(y ~ a | x + z, trial, as_restored(fit)), "very rows")
})

test_that("errors and warnings are conditions with the plain message", {
  error <- tryCatch(ssitr(y ~ a | xx, trial), error = identity)
  expect_s3_class(error, "ssitr_error")
  expect_match(conditionMessage(error), "^`data` has no column 'xx'")
  expect_error(ssitr(y ~ arm | x, trial), "ssitr_tree()", fixed = TRUE)
  for (again in 1:2) {
    expect_warning(ssitr_calibrate(cbind(1:3), 9), "^No weights", class = "ssitr_warning")
  }
})

test_that("the norm is on standardised columns, or on raw ones", {
  fit <- ssitr(y ~ a | x + z, trial, n_resamples = 50, seed = 1)
  raw <- quick(y ~ a | x + z, trial, norm = "raw")
  expect_equal(coef(raw), coef(fit) / sqrt(sum(coef(fit)^2)))
  tenths <- ssitr(y ~ a | x + z, transform(trial, x = 10 * x), n_resamples = 50, seed = 1)
  expect_equal(confint(tenths) * c(1, 10, 1), confint(fit), tolerance = 1e-5)
  expect_true("How the effect varies" %in% names(summary(fit)$tables))
  expect_error(quick(y ~ a | x, trial, norm = "l1"), "standardised")
})
