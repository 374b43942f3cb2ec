skip_without_python()
skip_if_not_installed("survival")

set.seed(1)
rows <- data.frame(x = rnorm(400), a = 0:1, entry = pmax(runif(400, -1, 1), 0))
rows$time <- rows$entry + rexp(400, 0.6)
rows$status <- sample(0:2, 400, TRUE)
rows$state <- factor(rows$status, 0:2, c("well", "relapse", "death"))
rows$text <- c("censored", "relapse", "death")[rows$status + 1]

risks <- function(formula, cause) {
  value(quick(formula, rows, horizon = 2, cause = cause, n_repeats = 1))$value
}

test_that("a status may be codes, a factor, text or a multi-state Surv", {
  rows$stored <<- survival::Surv(rows$time, rows$state)
  expected <- risks(Surv(time, status) ~ a | x, 1)
  expect_equal(risks(survival::Surv(time, event = status) ~ a | x, 1L), expected)
  expect_equal(risks(Surv(time, state) ~ a | x, "relapse"), expected)
  expect_equal(risks(Surv(time, text) ~ a | x, "relapse"), expected)
  expect_equal(risks(stored ~ a | x, "relapse"), expected)
  Surv <- survival::Surv
  expect_equal(risks(Surv(time, factor(status)) ~ a | x, 1), expected)
  expect_equal(risks(Surv(time, status) ~ a | x, 1), expected)
})

test_that("delayed entry is summarised and drawn", {
  fit <- quick(Surv(entry, time, state) ~ a | x, rows, horizon = 2, cause = "death", n_repeats = 1)
  follow_up <- summary(fit)$tables$`Follow-up`
  expect_equal(follow_up$`entered late`, as.vector(tapply(rows$entry > 0, rows$a, sum)))
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_no_error(plot(fit, "survival"))
  expect_lte(graphics::par("usr")[3], 0)
})

test_that("several causes need `cause`, and an entry must precede its exit", {
  expect_error(quick(Surv(time, status) ~ a | x, rows, horizon = 2), "cause=1.* status > 0")
  expect_error(risks(Surv(time, entry, status) ~ a | x, 1), "not before the exit")
})
