skip_without_python()

protocol <- function(n = 1500) {
  set.seed(1)
  rows <- data.frame(x = rnorm(n), z = rnorm(n), ward = sample(c("n", "s"), n, TRUE))
  rows$a <- rbinom(n, 1, plogis(rows$x))
  rows$took <- rows$a * rbinom(n, 1, 0.5)
  rows$y <- with(rows, z + a * (0.5 + x) + rnorm(n))
  rows$bleed <- rbinom(n, 1, 0.1 + 0.3 * rows$a * (rows$z > 0))
  rows
}

test_that("effects are of the named population, and of compliers", {
  rows <- protocol()
  treated <- ssitr_effects(y ~ a | x + z, rows, population = "treated", seed = 1)
  found <- tidy(treated)
  expect_lt(abs(found$estimate - 0.5 - mean(rows$x[rows$a == 1])), 3 * found$std.error)
  expect_match(average(treated)$population, "treated")
  expect_equal(nrow(tidy(treated, type = "subgroups", terms = ~ward)), 2)
  offer <- ssitr_effects(y ~ a | x + z, rows, seed = 1)
  compliers <- ssitr_effects(y ~ a | x + z, rows, received = took, seed = 1)
  expect_equal(unname(coef(compliers) / coef(offer)), 2, tolerance = 0.15)
  expect_error(by(compliers, ~took), "measured after")
})

test_that("ratios are those of a saturated log-linear model", {
  rows <- transform(protocol(), a = took)
  found <- ssitr_effects(bleed ~ a | ward, rows, seed = 1)
  ratio <- exp(coef(glm(bleed ~ a, poisson, rows))[["a"]])
  expect_equal(average(found, scale = "ratio")$effect, ratio, tolerance = 0.02)
  odds <- exp(coef(glm(bleed ~ ward / a, binomial, rows))[3:4])
  expect_equal(by(found, ~ward, scale = "odds_ratio")$effect, unname(odds), tolerance = 0.03)
})

test_that("terms are ranked by importance, and rows by a score", {
  found <- ssitr_effects(y ~ a | exp(z) + poly(x, 2) + ward, protocol(), seed = 1)
  table <- importance(found)
  expect_equal(table$term[1], "poly(x, 2)")
  expect_setequal(table$term, c("exp(z)", "poly(x, 2)", "ward"))
  expect_gt(ranking(found, by = ~ plogis(x))$autoc[["lower"]], 0.5)
  expect_equal(ranking(found, by = "x")$autoc, ranking(found, by = ~ plogis(x))$autoc)
})

test_that("a rule keeps to a limit on harm, and says so after saveRDS()", {
  rows <- protocol()
  for (call in c(ssitr, ssitr_tree)) {
    fit <- call(y ~ a | x + z, rows, harm = bleed, max_harm = 0.03, seed = 1, n_repeats = 1)
    expect_lt(mean(0.3 * (predict(fit) == 1 & rows$z > 0)), 0.05)
    table <- tradeoff(fit)
    expect_gt(table$harm[1], 2 * table$harm[nrow(table)])
    expect_match(verdict(fit), "Better")
    expect_equal(glance(fit)$verdict, verdict(fit))
    harm <- value(fit, outcome = "harm")
    expect_equal(harm["all 0", "value"], 0.1, tolerance = 0.3)
    expect_equal(value(unserialize(serialize(fit, NULL)), outcome = "harm"), harm)
    grDevices::pdf(NULL)
    expect_identical(plot(fit, "tradeoff"), fit)
    grDevices::dev.off()
  }
})
