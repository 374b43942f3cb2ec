#' Plot a fit
#'
#' Draws a linear rule's coefficients, a tree, the gains of either over the alternatives, or the
#' number of groups along a fusion's path, with base graphics. `"survival"` gives weighted
#' curves of survival or of cumulative incidence, under the held-out rule and under each arm, and
#' `"tradeoff"` draws [tradeoff()]. Effects are drawn on average, in subgroups, as the curves and
#' the groups of [ranking()], or as the range that they could have under a hidden confounder.
#'
#' @param x A fit of this package.
#' @param which What to draw.
#' @param terms The terms of the subgroups, as a one-sided formula.
#' @param level The coverage of the intervals.
#' @param ... Graphical parameters, such as `main`.
#' @return `x`, invisibly.
#' @examplesIf ssitr_available()
#' plot(ssitr_policy_tree(cbind(age = c(30, 45, 60)), cbind(drug = 3:1, surgery = 1:3)))
#' @export
plot.ssitr <- function(x, which = c("coefficients", "value", "survival", "sensitivity", "tradeoff"),
                       level = 0.95, ...) {
  if ((which <- match.arg(which)) != "coefficients") {
    draw_report(x, which, level, ...)
  } else {
    table <- tidy(x, conf.int = TRUE, conf.level = level)
    draw_intervals(table[c("term", "estimate", "conf.low", "conf.high")], "Coefficient", ...)
  }
  if (which %in% c("coefficients", "value", "survival")) draw_verdict(x)
  invisible(x)
}

#' @rdname plot.ssitr
#' @export
plot.ssitr_tree <- function(x, which = c("tree", "value", "survival", "sensitivity", "tradeoff"),
                            level = 0.95, ...) {
  which <- match.arg(which)
  if (which == "tree") draw_tree(x$nodes, ...) else draw_report(x, which, level, ...)
  if (which %in% c("tree", "value", "survival")) draw_verdict(x)
  invisible(x)
}

#' @rdname plot.ssitr
#' @export
plot.ssitr_effects <- function(x, which = c(
                                 "average", "subgroups", "toc", "qini", "groups", "value",
                                 "sensitivity"
                               ), terms = NULL, level = 0.95, ...) {
  which <- if (missing(which) && !is.null(terms)) "subgroups" else match.arg(which)
  table <- switch(which,
    average = ,
    subgroups = tidy_effects(x, which, terms, level),
    groups = ranking(x, level)$groups[c("group", "effect", "lower", "upper")]
  )
  if (is.null(table)) draw_report(x, which, level, ...) else draw_intervals(table, "Effect", ...)
  invisible(x)
}

#' @rdname plot.ssitr
#' @export
plot.ssitr_points <- function(x, level = 0.95, ...) {
  draw_gains(x, level, ...)
  draw_verdict(x)
  invisible(x)
}

#' @rdname plot.ssitr
#' @export
plot.ssitr_policy_tree <- function(x, ...) {
  draw_tree(x$nodes, ...)
  invisible(x)
}

#' @rdname plot.ssitr
#' @export
plot.ssitr_fusion <- function(x, ...) {
  path <- x$path[x$path$strength > 0, ]
  axes <- list(type = "s", log = "x", xlab = "Strength of the penalty", ylab = "Groups")
  open_plot(c(list(x = path$strength, y = path$n_groups), axes), ...)
  graphics::points(max(x$strength, path$strength[1]), x$n_groups, pch = 19)
  invisible(x)
}

open_plot <- function(defaults, ...) {
  given <- list(...)
  do.call(graphics::plot.default, c(defaults[setdiff(names(defaults), names(given))], given))
}

# A fit that an earlier release stored may lack the values, and cannot be repeated.
draw_verdict <- function(x) {
  graphics::mtext(tryCatch(verdict(x), ssitr_error = function(error) ""), line = 0.3, cex = 0.9)
}

tidy_effects <- function(x, type, terms, level) {
  table <- tidy(x, TRUE, level, type, terms)
  labels <- table[seq_len(min(match(c("n", "estimate"), names(table)), na.rm = TRUE) - 1)]
  labels <- do.call(paste, c(unname(labels), sep = ": "))
  cbind(labels, table[c("estimate", "conf.low", "conf.high")])
}

draw_report <- function(x, which, level, ...) {
  switch(which,
    value = draw_gains(x, level, ...),
    survival = draw_survival(x, ...),
    tradeoff = draw_tradeoff(x, level, ...),
    sensitivity = draw_sensitivity(x, level, ...),
    toc = draw_curve(ranking(x, level)$curve, "toc", "Benefit less the average", ...),
    qini = draw_curve(ranking(x, level)$curve, "gain", "Gain per patient", ...)
  )
}

draw_curve <- function(curve, name, quantity, ...) {
  band <- curve[paste0(name, c("_lower", "_upper"))]
  open_plot(list(
    x = curve$share, y = curve[[name]], type = "l", ylim = range(0, band, finite = TRUE),
    xlab = "Share treated, by predicted benefit", ylab = quantity
  ), ...)
  graphics::matlines(curve$share, band, col = "grey40", lty = 3)
  graphics::abline(0, utils::tail(curve[[name]], 1), col = "grey60", lty = 2)
}

# The weakest comparison, under confounders whose two shares are equal.
draw_sensitivity <- function(x, level, ...) {
  robustness <- sensitivity(x)$table$robustness
  shares <- seq(0, min(max(1.5 * min(robustness), 0.05), 0.95), length.out = 12)
  at <- function(share) sensitivity(x, NULL, c(share, share), level)$bounds[which.min(robustness), ]
  bounds <- do.call(rbind, lapply(shares, at))
  open_plot(list(
    x = NA, xlim = range(shares), ylim = range(0, bounds, finite = TRUE),
    xlab = "Strength of a hidden confounder", ylab = rownames(bounds)[1]
  ), ...)
  graphics::matlines(shares, bounds, col = 1, lty = c(3, 1, 1, 3))
  graphics::abline(h = 0, col = "grey60", lty = 2)
}

draw_tradeoff <- function(x, level, ...) {
  table <- tradeoff(x, level)
  open_plot(list(
    x = table$harm, y = table$benefit, type = "o", pch = 19, xlab = "Harm", ylab = "Benefit",
    xlim = range(0, table$harm_lower, table$harm_upper),
    ylim = range(0, table$benefit_lower, table$benefit_upper)
  ), ...)
  graphics::segments(table$harm_lower, table$benefit, table$harm_upper, col = "grey60")
  graphics::segments(table$harm, table$benefit_lower, y1 = table$benefit_upper, col = "grey60")
  graphics::abline(h = 0, v = c(0, ask(x, "max_harm")), col = "grey60", lty = 2)
}

draw_gains <- function(x, level, ...) {
  values <- value(x, level)[-1, c("gain", "gain_lower", "gain_upper")]
  draw_intervals(cbind(rownames(values), values), "Gain of the rule over each alternative", ...)
}

# The table's columns are the labels, the estimates, and the lower and upper limits.
draw_intervals <- function(table, quantity, ...) {
  width <- max(graphics::strwidth(table[[1]], "inches")) + 0.4
  margins <- replace(graphics::par("mai"), 2, min(width, graphics::par("fin")[1] / 2))
  before <- graphics::par(mai = margins)
  on.exit(graphics::par(before))
  heights <- rev(seq_len(nrow(table)))
  open_plot(list(
    x = table[[2]], y = heights, xlim = range(0, unlist(table[-1]), finite = TRUE),
    ylim = c(0.5, nrow(table) + 0.5), xlab = quantity, ylab = "", yaxt = "n", pch = 19
  ), ...)
  graphics::abline(v = 0, col = "grey60", lty = 2)
  graphics::segments(table[[3]], heights, table[[4]], heights)
  graphics::axis(2, heights, table[[1]], las = 1, tick = FALSE)
}

# The tree grows from left to right, so that long labels have room.
draw_tree <- function(nodes, ...) {
  heights <- -cumsum(nodes$is_leaf)
  splits <- which(!nodes$is_leaf)
  for (at in rev(splits)) heights[at] <- mean(heights[c(nodes$left[at], nodes$right[at])])
  before <- graphics::par(mar = c(1, 1, 3, 1))
  on.exit(graphics::par(before))
  open_plot(list(
    x = NA, xlim = c(0, max(nodes$depth) + 1), ylim = range(heights) + c(-0.5, 0.5),
    axes = FALSE, xlab = "", ylab = ""
  ), ...)
  for (at in splits) {
    children <- c(nodes$left[at], nodes$right[at])
    graphics::lines(nodes$depth[at] + c(1, 0, 0, 1), rep(heights[children], each = 2))
    conditions <- substring(nodes$rule[children], if (at == 1) 1 else nchar(nodes$rule[at]) + 6)
    graphics::text(nodes$depth[at] + 0.5, heights[children], conditions, pos = 3, cex = 0.8)
  }
  labels <- paste0(nodes$action, "\n(n = ", nodes$n, ")")[nodes$is_leaf]
  graphics::text(nodes$depth[nodes$is_leaf], heights[nodes$is_leaf], labels, pos = 4, xpd = NA)
}
