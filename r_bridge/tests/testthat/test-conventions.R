skip_without_python()
trial <- make_trial()
fitted_coef <- function(...) coef(quick(y ~ a | x, ...))

test_that("update changes the covariates, the outcome, the treatment and the options", {
  fit <- ssitr(y ~ a | x + z, trial, n_resamples = 0, seed = 1)
  expect_identical(coef(update(fit, . ~ . - z)), fitted_coef(trial))
  expect_named(coef(update(fit, . ~ . + count)), c("(Intercept)", "x", "z", "count"))
  call <- update(fit, log(.) ~ flag | . - x, evaluate = FALSE)
  expect_equal(deparse(call$formula), "log(y) ~ flag | z")
  expect_equal(nobs(update(fit, data = trial[1:100, ])), 100)
  dotted <- ssitr(y ~ a | ., trial[c("y", "a", "x", "z")], n_resamples = 0, seed = 1)
  expect_identical(coef(update(dotted, . ~ . - z)), fitted_coef(trial))
})

test_that("weights are read as lm reads them, through dots too", {
  expected <- fitted_coef(transform(trial, v = 1 / z), weights = "v")
  expect_false(identical(expected, fitted_coef(trial)))
  expect_identical(fitted_coef(trial, weights = 1 / z), expected)
  expect_identical(fitted_coef(trial, weights = 1 / trial$z), expected)
  expect_identical(fitted_coef(trial, weights = ~ 1 / z), expected)
  pool <- make_trial(100, seed = 2)[c("x", "z")]
  expect_identical(
    fitted_coef(trial, unlabeled = pool, weights = 1 / z),
    fitted_coef(transform(trial, v = 1 / z), unlabeled = transform(pool, v = 1 / z), weights = v)
  )
  expect_error(fitted_coef(trial, weights = 1:3), "has 3 values")
})

test_that("a name that could mean a column or a variable is refused", {
  trial$site <- rep(1:40, 6)
  trial$cl <- trial$weights <- seq_len(240)
  cl <- "site"
  expect_error(fitted_coef(trial, cluster = cl), "could mean", class = "ssitr_error")
  wrapper <- function(data, weights = NULL) fitted_coef(data, weights = weights)
  expect_error(wrapper(trial), "could mean")
  expect_identical(wrapper(trial[c("y", "a", "x")]), fitted_coef(trial))
  spread <- function(formula, ...) vcov(ssitr(formula, trial, ..., n_resamples = 5, seed = 1))
  expected <- spread(y ~ a | x, cluster = site)
  expect_false(identical(spread(y ~ a | x), expected))
  expect_identical(spread(y ~ a | x, cluster = !!cl), expected)
  expect_identical(spread(y ~ a | x + cluster(site)), expected)
})

test_that("subset and na.action choose lm's rows", {
  trial$z[1:9] <- NA
  expect_identical(fitted_coef(trial, subset = z > 1.5), fitted_coef(subset(trial, z > 1.5)))
  expect_equal(nobs(quick(y ~ a | x, trial, subset = -(1:40))), 200)
  expect_length(predict(quick(y ~ a | x, trial, subset = 1:90)), 90)
  expect_equal(nobs(quick(y ~ a | z, trial)), 240)
  expect_equal(nobs(quick(y ~ a | z, trial, na.action = na.omit)), nobs(lm(y ~ z, trial)))
  expect_error(quick(y ~ a | z, trial, na.action = na.fail), "'z' has missing values")
  expect_named(
    coef(quick(y ~ a | z + I(z^2), trial)), c("(Intercept)", "z", "is.na(z)", "I(z^2)")
  )
})

test_that("mice pools fits with lm's degrees of freedom", {
  skip_if_not_installed("mice")
  trial$z[1:30] <- NA
  imputed <- mice::mice(trial[c("y", "a", "x", "z")], m = 2, maxit = 1, printFlag = FALSE, seed = 1)
  formula <- y ~ a | x + z
  pooled <- mice::pool(with(imputed, ssitr(formula, n_resamples = 20, seed = 1)))$pooled
  expect_equal(pooled$dfcom, mice::pool(with(imputed, lm(y ~ x + z)))$pooled$dfcom)
  each <- sapply(1:2, function(at) coef(quick(formula, mice::complete(imputed, at))))
  expect_equal(pooled$estimate, unname(rowMeans(each)))
})

test_that("Stata's labelled codes are categories, and arms go by label or code", {
  skip_if_not_installed("haven")
  plain <- transform(trial, a = factor(a, 0:1, c("Placebo", "Drug")))
  trial$a <- haven::labelled(trial$a, c(Placebo = 0, Drug = 1))
  trial$stage <- haven::labelled(as.integer(trial$stage), c(lo = 1L, mid = 2L, hi = 3L))
  haven::write_dta(trial, path <- tempfile())
  stata <- haven::read_dta(path)
  expected <- quick(y ~ a | x + stage, plain, treated = "Placebo")
  for (treated in list("Placebo", 0)) {
    fit <- quick(y ~ a | x + stage, stata, treated = treated)
    expect_identical(coef(fit), coef(expected))
  }
  expect_identical(predict(fit, haven::zap_labels(stata)), predict(expected))
  loaded <- ssitr_load(ssitr_save(fit, tempfile()))
  expect_identical(predict(loaded, stata), as.character(predict(expected)))
  attr(stata$stage, "labels") <- c(lo = 1, hi = 3)
  expect_error(quick(y ~ a | stage, stata), "Only some values")
})

test_that("Surv is a censored outcome in every spelling, and other matrices are refused", {
  skip_if_not_installed("survival")
  trial$s <- survival::Surv(trial$z, trial$flag)
  sent <- function(formula) {
    local_mocked_bindings(run = function(recipe) rlang::abort("", "sent", recipe = recipe))
    tryCatch(quick(formula, trial, horizon = 2), sent = function(sent) sent$recipe$arguments)
  }
  for (formula in c(
    s ~ a | x, Surv(z, flag) ~ a | x, survival::Surv(event = flag + 0, time = z) ~ a | x
  )) {
    arguments <- sent(formula)
    expect_match(arguments$formula, "Surv(`", fixed = TRUE)
    expect_equal(unname(as.list(arguments$data[1:2])), list(trial$z, trial$flag + 0))
    expect_error(quick(formula, trial), "needs `horizon`")
  }
  expect_error(quick(Surv(z, flag, type = "left") ~ a | x, trial), "Only right censoring")
  expect_error(quick(Surv(z, count) ~ a | x, trial, horizon = 2), "cause=1")
  expect_error(quick(cbind(y, z) ~ a | x, trial), "2 columns", class = "ssitr_error")
  expect_error(quick(y ~ a | s, trial), "2 columns")
})

test_that("predictions made in R are taken, and no message holds the rows", {
  chance <- fitted(glm(a ~ z, binomial, trial))
  expected <- fitted_coef(transform(trial, p = chance), propensity = "p")
  expect_identical(fitted_coef(trial, propensity = chance), expected)
  dotted <- quick(y ~ a | ., trial[c("y", "a", "z")], propensity = fitted(glm(a ~ z, binomial)))
  expect_named(coef(dotted), c("(Intercept)", "z"))
  expect_equal(fitted_coef(trial, propensity = cbind("0" = 1 - chance, "1" = chance)), expected)
  expect_identical(
    fitted_coef(trial, cost = list("1" = trial$z / 9)), fitted_coef(trial, cost = z / 9)
  )
  error <- expect_error(fitted_coef(trial, outcome_model = lm(y ~ x, trial)), "out-of-fold")
  expect_no_match(conditionMessage(error), "[0-9]")
  expect_error(fitted_coef(trial, treated = trial$a), "of length 240")
})

test_that("what a term's function reads is frozen, and the user's own scale is used", {
  limits <- new.env()
  limits$low <- 2
  shift <- 1
  inner <- function(v, times = 1) if (times) inner(v - shift, times - 1) else v
  scale <- function(v) pmax(inner(v + 1), limits$low)
  fit <- quick(y ~ a | x + scale(z), trial)
  shift <- limits$low <- 0
  expect_equal(model.matrix(fit)[, "scale(z)"], pmax(trial$z, 2))
  expect_error(ssitr_save(fit, tempfile()), "computed by R")
})

test_that("a term may read columns within formulas, as case_when does", {
  first_case <- function(case) ifelse(eval(case[[2]], environment(case)), case[[3]], 0)
  fit <- quick(y ~ a | first_case(x > 0 ~ 2), trial)
  expect_equal(model.matrix(fit)[, 2], 2 * (trial$x > 0))
})

test_that("a covariate computed from the outcome, the treatment or a surrogate is refused", {
  expect_error(quick(y ~ a | atan(y), trial), "'y' is the outcome")
  expect_error(quick(y ~ a | x, trial, adjust = ~ I(a * z)), "'a' is the treatment")
  expect_error(quick(y ~ a | log(z), trial, surrogates = ~z), "'z' is a surrogate")
})

test_that("value works whichever of future and ssitr masks the other", {
  skip_if_not_installed("future")
  fit <- quick(y ~ a | x, trial)
  expect_identical(eval(quote(future::value(fit)), list(fit = fit), baseenv()), value(fit))
  expect_equal(value(future::future(3)), 3)
  expect_identical(summary(fit, digits = 2), summary(fit))
})

test_that("the documented transforms can be saved, with gaps too", {
  trial$z[1:5] <- trial$text[6:9] <- NA
  new <- make_trial(30, seed = 2)[c(1:30, NA), ]
  for (terms in c(
    "scale(x) + poly(z, 2) + flag + C(count > 3)", "ns(x, df = 2) + bs(z, df = 4) + C(text)",
    "center(x) + clip(z, 1.5, 2.5) + np.log(z) + C(stage, ref = 'mid')",
    "cut(z, c(-Inf, 2, Inf)) + I(x > median(x)) + relevel(text, ref = 'south') + {x**2}",
    "cut(z, 2) + I(text %in% c('north'))",
    "ifelse(x > 0, x, 0) + C(stage, levels = c('hi', 'lo', 'mid'))",
    "scale(z, 2, 3) + is.na(z) + factor(pmin(count, 3) > 2) + I(x > quantile(x, 0.6))"
  )) {
    new$z <- pmin(pmax(new$z, 1.1), 2.9)
    fit <- quick(paste("y ~ a |", terms), trial)
    loaded <- ssitr_load(ssitr_save(fit, tempfile()))
    expect_equal(unname(model.matrix(loaded, new)), unname(model.matrix(fit, new)), info = terms)
  }
})

test_that("censoring, surrogates and predicted means reach the estimate", {
  skip_if_not_installed("survival")
  colon <- subset(survival::colon, etype == 2 & rx != "Lev")
  colon$stored <- survival::Surv(colon$time, colon$status)
  arms <- function(formula) {
    values <- ssitr_evaluate(formula, colon, "rx", horizon = 2500, estimand = "survival", seed = 1)
    values$value[3:4]
  }
  curves <- summary(survival::survfit(stored ~ rx, colon), times = 2500)
  expect_equal(arms(stored ~ rx | 1), curves$surv, tolerance = 0.01)
  expect_identical(arms(Surv(time, event = status == 1) ~ rx | 1), arms(stored ~ rx | 1))

  means <- cbind("0" = trial$z, "1" = trial$z + 2 * trial$x)
  named <- transform(trial, m0 = means[, 1], m1 = means[, 2])
  by_value <- value(quick(y ~ a | x, trial, outcome_model = means))
  by_name <- value(quick(y ~ a | x, named, outcome_model = c("0" = "m0", "1" = "m1")))
  expect_identical(by_value, by_name)
  expect_false(identical(by_value, value(quick(y ~ a | x, trial))))

  early <- transform(trial, s = y + z, y = replace(y, 1:100, NA))
  expect_false(identical(fitted_coef(early, surrogates = ~s), fitted_coef(early)))
})
