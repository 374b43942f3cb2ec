skip_without_python()
trial <- make_trial()

test_that("the columns are those of model.matrix, in new rows too", {
  ns <- splines::ns
  cutoff <- 2
  degree <- 2
  bend <- function(v) pmax(v - cutoff, 0)
  new <- make_trial(50, seed = 2)
  for (terms in expression(
    (x + z + count)^2, 0 + x + z, x * stage, relevel(stage, ref = "mid") + x, I(x^2) + log(z),
    poly(x, degree), splines::ns(z, df = 3), I(z > cutoff) + x, bend(z) + x, scale(bend(z)),
    ifelse(x > 0, "up", "down"), ifelse(flag == TRUE, x, 0), as.numeric(stage) + x,
    cut(z, c(0, 2, 4), labels = c("low", "high")), cut(z, seq(1, 3, 0.5)), I(count %in% 1:3),
    interaction(text, flag), plogis(x) + as.integer(flag), poly(x, 2, raw = T), stage / x,
    factor(flag, labels = c("no", "yes")) + x
  )) {
    fit <- quick(eval(bquote(y ~ a | .(terms))), trial)
    columns <- model.matrix(terms(lm(eval(bquote(y ~ .(terms))), trial)), new)
    expect_equal(predict(fit, new, "index"), c(columns %*% coef(fit)), label = deparse1(terms))
  }
})

test_that("coefficients are named as lm names them", {
  expect_named(
    coef(quick(y ~ a | poly(x, 2) + z * stage + text, trial)),
    names(coef(lm(y ~ poly(x, 2) + z * stage + text, trial)))
  )
})

test_that("an ordered factor is coded like any other, and can be compared", {
  ranked <- transform(trial, stage = as.ordered(stage))
  expect_equal(coef(quick(y ~ a | x + stage, ranked)), coef(quick(y ~ a | x + stage, trial)))
  expect_equal(
    unname(coef(quick(y ~ a | x + I(stage > "lo"), ranked))),
    unname(coef(quick(y ~ a | x + I(stage != "lo"), trial)))
  )
})

test_that("a factor in a computed term keeps the levels of the fit", {
  fit <- quick(y ~ a | as.numeric(stage) + factor(flag, labels = c("no", "yes")), trial)
  row <- data.frame(stage = factor("hi"), flag = TRUE)
  expect_equal(predict(fit, row, "index"), sum(coef(fit) * c(1, 3, 1)))
  expect_error(predict(fit, transform(row, stage = "top")), "'stage' has the level 'top'")
})

test_that("a term that fills in a missing value keeps the row", {
  trial$z[1:5] <- NA
  expect_equal(nobs(quick(y ~ a | x + ifelse(is.na(z), 2, z), trial)), 240)
})

test_that("a term that R computes serves unlabeled rows, confounders and the outcome", {
  pool <- make_trial(100, seed = 2)[c("x", "z")]
  fit <- quick(asinh(y) ~ a | atan(x), trial, unlabeled = pool, adjust = ~ asinh(count))
  by_hand <- quick(
    y ~ a | x, transform(trial, y = asinh(y), x = atan(x), count = asinh(count)),
    unlabeled = transform(pool, x = atan(x)), adjust = "count"
  )
  expect_identical(unname(coef(fit)), unname(coef(by_hand)))
  expect_identical(predict(fit, pool), predict(by_hand, transform(pool, x = atan(x))))
  expect_error(predict(fit, pool["z"]), "no column 'x'")
})

test_that("a dot takes in no outcome or confounder by way of a computed term", {
  few <- trial[c("y", "a", "x", "z")]
  expect_named(coef(quick(asinh(y) ~ a | ., few, adjust = ~ atan(z))), c("(Intercept)", "x"))
  expect_named(coef(quick(y ~ a | . - z + atan(z), few)), c("(Intercept)", "x", "atan(z)"))
})

test_that("a term that would silently mean something else is refused", {
  expect_error(quick(y ~ a | rank(x), trial), "from that row alone", class = "ssitr_error")
  expect_error(quick(y ~ a | ave(x, stage), trial), "from that row alone")
  expect_error(quick(y ~ a | x + offset(z), trial), "no offset")
  expect_error(quick(y ~ a | no_such(x), trial), "no_such")
  outside <- trial$x
  expect_error(quick(y ~ a | outside, trial), "no column 'outside'")
  expect_error(quick(y ~ x + z, trial), "outcome ~ treatment")
})

test_that("long formulas and odd names pass through every entry point", {
  names <- c(strrep(c("long.name_", "with space "), 30), "cd4.base")
  trial[names] <- trial[c("x", "z", "count")]
  formula <- as.formula(paste("y ~ a |", paste0("`", names, "`", collapse = " + ")))
  expect_gt(nchar(deparse1(formula)), 500)
  for (entry in c(quick, ssitr_fuse, function(...) ssitr_tree(..., depth = 1, seed = 1))) {
    expect_identical(predict(entry(formula, trial)), predict(entry(y ~ a | x + z + count, trial)))
  }
  adjusted <- function(by) coef(quick(y ~ a | x, trial, adjust = by))
  expect_equal(adjusted(names[2]), adjusted(~z))
})
