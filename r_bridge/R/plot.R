#' Plot a fit
#'
#' Draws a linear rule's coefficients, a tree, the gains of either over the alternatives, or the
#' number of groups along a fusion's path, with base graphics.
#'
#' @param x A fit of this package.
#' @param which What to draw.
#' @param level The coverage of the intervals.
#' @param ... Graphical parameters, such as `main`.
#' @return `x`, invisibly.
#' @examplesIf ssitr_available()
#' plot(ssitr_policy_tree(cbind(age = c(30, 45, 60)), cbind(drug = 3:1, surgery = 1:3)))
#' @export
plot.ssitr <- function(x, which = c("coefficients", "value"), level = 0.95, ...) {
  if (match.arg(which) == "value") {
    draw_gains(x, level, ...)
  } else {
    table <- tidy(x, conf.int = TRUE, conf.level = level)
    draw_intervals(table[c("term", "estimate", "conf.low", "conf.high")], "Coefficient", ...)
  }
  invisible(x)
}

#' @rdname plot.ssitr
#' @export
plot.ssitr_tree <- function(x, which = c("tree", "value"), level = 0.95, ...) {
  if (match.arg(which) == "value") draw_gains(x, level, ...) else draw_tree(x$nodes, ...)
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
