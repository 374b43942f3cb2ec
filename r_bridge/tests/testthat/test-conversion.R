skip_without_python()
trial <- make_trial()

test_that("NA of every type is missing, at the fit and at prediction", {
  holes <- c(x = 1, count = 2, flag = 3, text = 4, stage = 5)
  holed <- trial
  for (name in names(holes)) holed[holes[[name]], name] <- NA
  holed$a[6] <- NA
  holed$y[7] <- NA
  formula <- y ~ a | x + count + flag + text + stage
  gapped <- trial
  for (name in names(holes)) gapped[20 * holes[[name]] + 1:20, name] <- NA
  kept <- quick(formula, gapped)
  expect_equal(kept$rows, c(labeled = 240, unlabeled = 0, dropped = 0))
  expect_false(anyNA(predict(kept)))
  fit <- quick(formula, holed, missing = "drop")
  expect_equal(fit$rows, c(labeled = 233, unlabeled = 1, dropped = 6))
  expect_equal(coef(fit), coef(quick(formula, holed[-(1:6), ])))
  expect_equal(which(is.na(predict(fit, holed, "index"))), 1:5)
  expect_true(is.na(predict(fit, transform(trial[1, ], text = NA, stage = NA))))
  for (other in list(fit, ssitr_fuse(formula, holed), ssitr_tree(formula, holed, depth = 1))) {
    expect_identical(predict(other, holed[8, ]), predict(other, holed)[8])
    for (row in holes) expect_identical(predict(other, holed[row, ]), predict(other, holed)[row])
    expect_length(predict(other, trial[0, ]), 0)
  }
})

test_that("NA in a matrix or an option is refused", {
  rewards <- cbind(1:3, 3:1)
  expect_error(ssitr_policy_tree(cbind(c(1L, NA, 3L)), rewards), "missing", class = "ssitr_error")
  expect_error(ssitr_policy_tree(data.frame(f = c(TRUE, NA, FALSE)), rewards), "missing")
  expect_error(ssitr_calibrate(cbind(c(1L, NA, 3L)), 2), "missing")
  expect_error(quick(y ~ a | x, trial, maximize = NA), "maximize")
  expect_error(quick(y ~ a | x, trial, treated = NA_character_), "treated")
})

test_that("levels keep their order, and predictions the treatment's type", {
  trial$drug <- factor(ifelse(trial$a == 1, "new", "usual"), c("usual", "new"))
  fit <- quick(y ~ drug | x + stage, trial)
  expect_named(coef(fit), c("(Intercept)", "x", "stagemid", "stagehi"))
  treat <- predict(fit, type = "index") >= 0
  expect_identical(predict(fit), factor(ifelse(treat, "new", "usual"), c("usual", "new")))
  for (convert in c(as.integer, as.double, as.logical, as.character)) {
    other <- quick(y ~ a | x + stage, transform(trial, a = convert(a)))
    expect_identical(predict(other), convert(as.integer(treat)))
  }
  expect_equal(ssitr_fuse(w ~ arm | x, trial)$arms, c("D", "C", "B", "A"))
})

test_that("whole numbers need no L, and 2.5 is refused", {
  expect_equal(ssitr_tree(w ~ arm | x, trial, depth = 1, min_leaf = 30)$depth, 1)
  expect_error(ssitr_tree(w ~ arm | x, trial, depth = 2.5), "2.5", class = "ssitr_error")
  expect_error(ssitr_policy_tree(trial["x"], trial[c("y", "w")], depth = 2.5), "2.5")
  expect_error(ssitr_fuse(w ~ arm | x, trial, n_groups = 2.5), "2.5")
  expect_error(ssitr(y ~ a | x, trial, n_resamples = 2.5), "2.5")
  expect_error(ssitr(y ~ a | x, trial, seed = 2.5), "`seed` is 2.5")
})

test_that("a date needs as.numeric, and columns that are not used do no harm", {
  trial$day <- as.Date("2020-01-01") + c(NA, trial$count[-1])
  trial$moment <- as.POSIXct(trial$day)
  trial$span <- trial$day - trial$day[2]
  trial$things <- as.list(trial$x)
  trial$block <- cbind(trial$x, trial$z)
  trial$bytes <- "\xff\xfe"
  for (term in c("day", "moment", "span")) {
    expect_error(quick(paste("y ~ a |", term), trial), "dates or times")
  }
  expect_error(quick(y ~ a | block, trial), "2 columns")
  days <- quick(y ~ a | x + as.numeric(day), trial, missing = "drop")
  expect_equal(days$rows[["dropped"]], 1)
  expect_equal(predict(days)[-1], predict(quick(y ~ a | x + count, trial[-1, ])))
})

test_that("tibbles, data tables and labelled columns give the same fit", {
  skip_if_not_installed("tibble")
  skip_if_not_installed("data.table")
  formula <- y ~ a | x + count + atan(z)
  expected <- coef(quick(formula, trial[-1, ]))
  trial$count[1] <- 99L
  class(trial$count) <- c("haven_labelled_spss", "haven_labelled", "integer")
  attr(trial$count, "na_values") <- 99L
  expect_equal(coef(quick(formula, data.table::setDT(as.list(trial)), missing = "drop")), expected)
  trial$x <- scale(trial$x, FALSE, FALSE)
  expect_equal(coef(quick(formula, tibble::new_tibble(trial), missing = "drop")), expected)
})

test_that("64-bit integers are numbers", {
  words <- c(0L, NA, -3L, -1L, -1L, 1L, 7L, 0L)
  wide <- structure(readBin(writeBin(words, raw()), "double", 4), class = "integer64")
  expect_equal(c(encode(wide)$values), c(NA, -3, 2^33 - 1, 7))
})

test_that("text stays text", {
  arms <- c("\u5bf9\u7167 <&>", iconv("caf\u00e9_%", "UTF-8", "latin1"))
  trial$a <- arms[trial$a + 1]
  expect_setequal(predict(quick(y ~ a | x, trial)), enc2utf8(arms))
})

test_that("options by arm are named vectors, and columns need no quotes", {
  fit <- ssitr(y ~ a | x, trial, cost = c("1" = 0.5), weights = z, n_resamples = 0)
  expect_equal(coef(fit), coef(quick(y ~ a | x, trial, cost = 0.5, weights = "z")))
  groups <- c(A = "up", B = "up", C = "down", D = "down")
  tree <- ssitr_tree(w ~ arm | x, trial, depth = 1, fuse = groups)
  expect_equal(as.character(predict(tree, data.frame(x = c(-2, 2)))), c("down", "up"))
})
