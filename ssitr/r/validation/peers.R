# Each peer, given the problem that ssitr solved. Arms count from 0.

# The search runs over columns of like scale, where a box holds every direction evenly.
with_rgenoud <- function(rule, gains) {
  intercept <- all(rule[, 1] == 1) && ncol(rule) > 1
  x <- if (intercept) cbind(1, scale(rule[, -1])) else scale(rule, center = FALSE)
  best <- rgenoud::genoud(
    function(beta) sum(gains[x %*% beta >= 0]), ncol(x),
    max = TRUE, Domains = cbind(rep(-1, ncol(x)), 1), boundary.enforcement = 2,
    BFGS = FALSE, gradient.check = FALSE, print.level = 0
  )
  list(optimum = best$value)
}

with_survey <- function(x, target) {
  design <- survey::svydesign(~1, weights = rep(1, nrow(x)), data = data.frame(x = I(x)))
  raked <- survey::calibrate(
    design, ~x, nrow(x) * c(1, target),
    calfun = "raking", epsilon = 1e-12, maxit = 200
  )
  list(weights = weights(raked))
}

# The forest's own effects are replaced, so that grf works from the same nuisance estimates.
with_grf <- function(x, a, y, means, propensity, choice) {
  forest <- grf::multi_arm_causal_forest(
    x, y, factor(a),
    Y.hat = rowSums(means * propensity), W.hat = propensity, num.trees = 50, num.threads = 1
  )
  forest$predictions <- means[, -1, drop = FALSE] - means[, 1]
  effects <- grf::average_treatment_effect(forest)
  scores <- cbind(0, matrix(grf::get_scores(forest), nrow(x)))
  gain <- mean(scores[cbind(seq_along(choice), choice + 1)])
  list(effects = effects$estimate, errors = effects$std.err, gain = gain)
}

# As above, the forest only carries our nuisance estimates.
carrying_forest <- function(x, a, y, means, propensity) {
  centre <- rowSums(means * propensity)
  forest <- grf::causal_forest(x, y, a, centre, propensity[, 2], num.trees = 50, num.threads = 1)
  forest$predictions <- cbind(means[, 2] - means[, 1])
  forest
}

with_grf_populations <- function(...) {
  forest <- carrying_forest(...)
  effect <- function(target) grf::average_treatment_effect(forest, target)[["estimate"]]
  sapply(c("treated", "control", "overlap"), effect, simplify = FALSE)
}

with_grf_effects <- function(terms, priority, shares, ...) {
  forest <- carrying_forest(...)
  rate <- function(target) {
    grf::rank_average_treatment_effect.fit(
      grf::get_scores(forest), priority, target,
      q = shares, R = 0
    )
  }
  autoc <- rate("AUTOC")
  list(
    average = grf::average_treatment_effect(forest)[["estimate"]],
    projection = grf::best_linear_projection(forest, if (ncol(terms)) terms)[, 1],
    toc = autoc$TOC$estimate, autoc = autoc$estimate, qini = rate("QINI")$estimate
  )
}

with_survival <- function(time, event, a, horizon) {
  curves <- survival::survfit(survival::Surv(time, event) ~ a)
  at <- summary(curves, times = horizon, extend = TRUE, rmean = horizon)
  list(rmst = at$table[, "rmean"], survival = at$surv)
}

with_policytree <- function(x, rewards) {
  tree <- policytree::policy_tree(x, rewards, depth = 2, verbose = FALSE)
  list(total = sum(rewards[cbind(seq_len(nrow(x)), predict(tree, x))]))
}

with_genlasso <- function(x, a, y, strengths) {
  arms <- sort(unique(a))
  pairs <- t(combn(length(arms), 2, function(pair) replace(0 * arms, pair, c(1, -1))))
  design <- do.call(cbind, lapply(arms, function(arm) x * (a == arm)))
  path <- genlasso::genlasso(y, design, kronecker(pairs, diag(ncol(x))), svd = TRUE)
  list(path = t(sapply(strengths, function(lambda) coef(path, lambda = lambda)$beta)))
}

with_dtrkernsmooth <- function(x, a, y, means, propensity, new) {
  fit <- DTRKernSmooth::DTR.KernSmooth(
    scale_like(x, x), y, a,
    prob = ifelse(a == 1, propensity, 1 - propensity), m0 = means[, 1], m1 = means[, 2]
  )
  list(choice = cbind(1, scale_like(new, x)) %*% fit$beta_smooth > 0)
}

# DynTxRegime fits its own logistic and linear models, and wants one argument for each coefficient.
with_dyntxregime <- function(x, a, y, means, propensity, new) {
  suppressMessages(library(DynTxRegime))
  data <- data.frame(scale_like(x, x), a = as.integer(a))
  terms <- reformulate(names(data)[seq_len(ncol(x))])
  betas <- paste0("beta", 0:ncol(x))
  regime <- eval(str2lang(sprintf(
    "function(%1$s, data) as.integer(cbind(1, as.matrix(data[1:%2$d])) %%*%% c(%1$s) > 0)",
    toString(betas), ncol(x)
  )))
  linear <- modelObj::buildModelObj(terms, "lm")
  logistic <- modelObj::buildModelObj(
    terms, "glm", list(family = "binomial"),
    predict.method = "predict.glm", predict.args = list(type = "response")
  )
  fit <- optimalSeq(
    moPropen = logistic, moMain = linear, moCont = linear, data = data, response = y,
    txName = "a", regimes = regime, Domains = cbind(rep(-1, length(betas)), 1),
    starting.values = numeric(length(betas)), pop.size = 500, verbose = FALSE
  )
  list(choice = cbind(1, scale_like(new, x)) %*% unlist(regimeCoef(fit)) > 0)
}

scale_like <- function(new, x) {
  spread <- apply(x, 2, sd)
  t((t(new) - colMeans(x)) / ifelse(spread > 0, spread, 1))
}
