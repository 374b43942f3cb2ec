skip_without_python()
skip_if_not_installed("haven")

ns <- splines::ns
bs <- splines::bs
bend <- function(v) pmax(v - 1.5, 0)
variables <- list(
  x = expression(x, scale(x), I(x > 0.1), I(x^2), ns(x, df = 2), cut(x, c(-9, 0, 9)), pmax(x, 0)),
  z = expression(
    log(z), bend(z), ns(z, df = 2, Boundary.knots = c(0, 4)), bs(z, degree = 2), cut(z, 2),
    ifelse(u > 0, z, 0), scale(bend(z))
  ),
  u = expression(u, poly(u, 2), poly(u, 2, raw = TRUE), I(u > median(u)), I(scale(u)^2)),
  g = expression(g, C(g, contr.sum), relevel(g, "mid"), I(g %in% "hi"), as.numeric(g), summed),
  k = expression(factor(k), relevel(factor(k), ref = 2), factor(k, labels = c("p", "q")), k),
  l = expression(l, text, `odd name`, coded, as.numeric(age), age)
)

draw_frame <- function(n = 150) {
  frame <- data.frame(
    y = rnorm(n), a = rep_len(0:1, n), x = rnorm(n), z = runif(n, 1, 3), u = rnorm(n),
    g = factor(sample(c("lo", "mid", "hi"), n, TRUE), c("lo", "mid", "none", "hi")),
    k = sample(c(4, 2), n, TRUE), l = runif(n) < 0.5, text = sample(c("north", "south"), n, TRUE),
    `odd name` = rnorm(n), check.names = FALSE
  )
  frame$g <- droplevels(frame$g)
  frame$summed <- `contrasts<-`(frame$g, value = contr.helmert(3))
  frame$coded <- haven::labelled(sample(c(1, 5), n, TRUE), c(No = 1, Yes = 5))
  frame$age <- haven::labelled_spss(c(999, runif(n - 1, 20, 80)), c(Refused = 999), 999)
  for (name in sample(setdiff(names(frame), c("y", "a", "u")), sample(0:4, 1))) {
    frame[[name]][sample(n, 4)] <- NA
  }
  frame
}

draw_terms <- function() {
  chosen <- vapply(sample(variables, sample(3, 1)), function(each) {
    deparse1(sample(each, 1)[[1]], backtick = TRUE)
  }, "")
  joins <- sample(c("+", "*", ":", "/"), length(chosen) - 1, TRUE, c(10, 4, 1, 1))
  paste(c(if (runif(1) < 0.1) "0 +", rbind(chosen, c(joins, ""))), collapse = " ")
}

test_that("columns, names and complete rows are those of model.matrix, or the call is refused", {
  set.seed(1)
  compared <- 0
  for (draw in 1:230) {
    frame <- draw_frame()
    terms <- draw_terms()
    plain <- transform(frame, coded = haven::as_factor(coded), age = haven::zap_labels(age))
    expected <- model.matrix(as.formula(paste("~", terms)), setNames(plain, names(frame)))
    formula <- as.formula(paste("y ~ a |", terms))
    fit <- tryCatch(quick(formula, frame, na.action = na.omit), ssitr_error = conditionMessage)
    if (is.character(fit)) {
      expect_match(fit, "term of lower order", info = terms)
      next
    }
    compared <- compared + 1
    rows <- as.integer(rownames(expected))
    columns <- model.matrix(fit, frame)
    expect_identical(names(coef(fit)), colnames(expected), info = terms)
    expect_equal(nobs(fit), length(rows), info = terms)
    expect_identical(which(complete.cases(columns)), rows, info = terms)
    expect_equal(c(columns[rows, ]), c(expected), info = terms)
    alone <- model.matrix(fit, frame[rows[7], ])
    expect_equal(c(alone), unname(expected[7, ]), info = terms)
  }
  expect_gte(compared, 200)
})
