skip_without_python()
trial <- make_trial()

test_that("a restored fit predicts from its snapshot, and refits for what that lacks", {
  fit <- ssitr(y ~ a | scale(x) + stage, trial, n_resamples = 20)
  copy <- as_restored(fit)
  expect_identical(predict(copy, trial), predict(fit, trial))
  expect_identical(confint(copy), confint(fit))
  expect_equal(copy$cache$id, "another process's")
  expect_identical(value(copy), value(fit))
  expect_identical(summary(copy), summary(fit))
})

test_that("a part that was computed is saved", {
  fit <- quick(y ~ a | x, trial)
  expected <- value(fit)
  copy <- as_restored(fit)
  copy$recipe <- NULL
  expect_identical(value(copy), expected)
})

test_that("a refit that gives another rule is refused", {
  copy <- as_restored(quick(y ~ a | x, trial))
  copy$recipe$arguments$data$x <- rev(trial$x)
  expect_error(value(copy), "another fit", class = "ssitr_error")
})

test_that("a term keeps the values that it was fitted with", {
  cutoff <- 2
  fit <- quick(y ~ a | x + I(z > cutoff), trial)
  expected <- predict(fit, trial, "index")
  cutoff <- 0
  expect_identical(predict(as_restored(fit), trial, "index"), expected)
  expect_identical(predict(ssitr_load(ssitr_save(fit, tempfile())), trial, "index"), expected)
})

test_that("fusions and trees are restored", {
  fusion <- ssitr_fuse(w ~ arm | x, trial, n_resamples = 3)
  expect_identical(weights(as_restored(fusion)), weights(fusion))
  expect_identical(stability(as_restored(fusion)), stability(fusion))
  tree <- ssitr_tree(w ~ arm | x, trial, depth = 1, fuse = as_restored(fusion))
  expect_identical(value(as_restored(tree)), value(tree))
  expect_identical(weights(as_restored(tree$fusion)), weights(fusion))
})

test_that("a JSON file gives the same rule, without the rows", {
  fit <- ssitr(y ~ a | x + stage, trial, n_resamples = 20)
  loaded <- ssitr_load(ssitr_save(as_restored(fit), tempfile()))
  expect_identical(predict(loaded, trial), predict(fit))
  expect_identical(value(loaded), value(fit))
  expect_error(predict(loaded), "newdata")
  expect_identical(coef(ssitr_load(ssitr_save(loaded, tempfile()))), coef(fit))
})

test_that("Python lets go of a fit when R does", {
  id <- quick(y ~ a | x, trial)$cache$id
  gc()
  expect_false(request("is_live", list(identifier = id)))
})

# The file holds fits from saveRDS() under 0.2.0, their simulated data, and what they gave then.
test_that("a fit that 0.2.0 stored gives all that it had computed", {
  old <- readRDS(test_path("fixtures", "fits-0.2.0.rds"))
  for (name in names(old$fits)) {
    fit <- old$fits[[name]]
    expected <- old$seen[[name]]
    expect_identical(predict(fit), expected$predicted)
    expect_identical(predict(fit, old$data[3:1, ]), expected$predicted[3:1])
    expect_identical(capture.output(print(fit)), expected$printed)
    if (!is.null(expected$value)) {
      expect_equal(value(fit), expected$value)
      expect_output(print(summary(fit)), "bend(x, cutoff)", fixed = TRUE)
    }
  }
  fit <- old$fits$linear
  expect_equal(augment(fit)$.index, old$seen$linear$index)
  expect_equal(confint(fit), old$seen$linear$limits)
  expect_equal(tidy(fit)$std.error, old$seen$linear$errors)
  expect_equal(all.vars(update(fit, . ~ . - g, evaluate = FALSE)$formula)[-(1:4)], "cutoff")
  loaded <- ssitr_load(ssitr_save(old$fits$plain, tempfile()))
  expect_equal(predict(loaded, old$data), as.character(old$seen$plain$predicted))
})

# Each of these was stored after summary(), but for the tree `unread`.
test_that("a fit that 0.3.0 stored gives all that it had computed", {
  old <- readRDS(test_path("fixtures", "fits-0.3.0.rds"))
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (name in names(old$seen)) {
    fit <- old$fits[[name]]
    expected <- old$seen[[name]]
    expect_equal(predict(fit), expected$predicted)
    expect_equal(value(fit), expected$value)
    expect_equal(summary(fit)$tables[names(expected$tables)], expected$tables)
    expect_equal(nrow(glance(fit)), 1)
    expect_output(print(fit), "x")
    expect_identical(plot(fit), fit)
  }
  expect_identical(plot(old$fits$unread), old$fits$unread)
})
