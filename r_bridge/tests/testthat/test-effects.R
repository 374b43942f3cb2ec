skip_without_python()
trial <- make_trial()
found <- ssitr_effects(y ~ a | scale(x) + stage, trial, adjust = ~ log(z), seed = 1)
fit <- ssitr(y ~ a | scale(x) + stage, trial, adjust = ~ log(z), n_resamples = 20, seed = 1)
reloaded <- function(object) ssitr_load(ssitr_save(object, tempfile()))

test_that("subgroups and projections take R's terms, of any baseline column", {
  high <- function(v) v > 2
  table <- by(found, ~ high(z) + text:flag + cut(x, 2))
  expect_equal(table$level[1:2], c("FALSE", "TRUE"))
  effects <- scores(found)[, 1]
  expect_equal(table$effect[1:2], as.vector(tapply(effects, trial$z > 2, mean)))
  expect_identical(by(found, "text"), by(as_restored(found), ~text))
  by_lm <- coef(lm(effects ~ poly(count, 2) + flag + text, trial))
  expect_equal(projection(found, ~ poly(count, 2) + flag + text)$coef, unname(by_lm))
  expect_equal(projection(found)$term, c(names(coef(fit)), "log(z)"))
  expect_error(by(found, ~ I(y > 0)), "measured after", class = "ssitr_error")
  expect_error(projection(found, ~a), "is the treatment", class = "ssitr_error")
  expect_error(by(reloaded(found), ~text), "no rows", class = "ssitr_error")
})

test_that("subgroups follow the subset and the unlabeled rows", {
  part <- ssitr_effects(y ~ a | x, trial[1:200, ], trial[201:240, c("x", "z")], subset = z < 2.5)
  labeled <- subset(trial[1:200, ], z < 2.5)
  expect_equal(by(part, ~text)$n, as.vector(table(labeled$text)))
  expect_equal(by(part, ~ I(z > 2))$n, as.vector(table(labeled$z > 2)))
})

test_that("effects are tidied, printed and drawn", {
  expect_equal(tidy(found)$estimate, unname(coef(found)))
  expect_equal(tidy(found, conf.int = TRUE)$conf.low, average(found)$lower)
  expect_equal(tidy(found, type = "subgroups", terms = ~text)$level, c("north", "south"))
  expect_equal(tidy(found, type = "projection", terms = ~x)$term, c("(Intercept)", "x"))
  expect_equal(tidy(found, type = "ranking")$estimate[2], ranking(found)$qini[["estimate"]])
  expect_equal(tail(tidy(found, type = "value", budget = 0.2)$term, 1), "random")
  expect_error(tidy(found, terms = ~text), "terms", class = "ssitr_error")
  expect_lt(glance(found)$heterogeneity.p.value, 0.001)
  expect_equal(augment(found)$.effect, predict(found)$effect)
  expect_output(print(found), "against a = 0")
  expect_output(print(summary(found)), "Heterogeneity")
  expect_output(print(heterogeneity(found)), "p-value")
  pdf(NULL)
  on.exit(dev.off())
  for (which in c("average", "toc", "qini", "groups", "value", "sensitivity")) {
    expect_identical(plot(found, which), found)
  }
  expect_identical(plot(found, terms = ~stage), found)
})

test_that("predictions use the confounders and prices that new rows have", {
  priced <- ssitr_effects(y ~ a | x, trial, cost = count, seed = 1)
  expect_equal(diff(predict(priced, data.frame(x = 0, count = 1:2))$effect), -1)
  modified <- ssitr_effects(y ~ a | z, trial, adjust = ~ exp(x / 4), seed = 1)
  new <- data.frame(z = 2, x = c(-1, 1))
  expect_gt(diff(predict(modified, new)$effect), 2)
  expect_equal(diff(predict(modified, new["z"])$effect), 0)
  expect_equal(predict(reloaded(modified), new), predict(modified, new))
  expect_error(predict(modified, new["x"]), "no column 'z'")
})

test_that("many arms have a block each, against the reference", {
  many <- ssitr_effects(w ~ arm | x, trial, reference = "A", seed = 1)
  expect_equal(tidy(many)$term, c("armD", "armC", "armB"))
  expect_equal(names(predict(many))[3:4], c("upper.D", "effect.C"))
  expect_equal(by(many, ~flag)$arm, rep(c("D", "C", "B"), 2))
})

test_that("a rule's effects and sensitivity survive both ways of saving", {
  early <- as_restored(fit)
  own <- effects(fit)
  expect_equal(unname(coef(own)), diff(value(fit)$value[3:4]))
  for (copy in list(effects(early), effects(as_restored(fit)), as_restored(own))) {
    expect_identical(by(copy, ~text), by(own, ~text))
  }
  for (copy in list(effects(reloaded(fit)), reloaded(own))) {
    expect_equal(predict(copy, trial), predict(own))
  }
  expect_equal(recommend(reloaded(fit), trial), recommend(fit))
  expect_equal(recommend(fit)$effect, predict(own, trial[c("x", "stage")])$effect)
  report <- sensitivity(as_restored(fit), ~z, shares = c(0, 0))
  expect_gt(min(report$table$outcome_share), 0.05)
  expect_equal(report$bounds$least, value(fit)$gain[3:4])
  expect_equal(tidy(fit, type = "sensitivity")$robustness, report$table$robustness)
})
