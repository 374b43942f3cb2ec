# Survival, or the cumulative incidence of an event, under the rule and under each arm.

draw_survival <- function(x, ...) {
  found <- ask_and_keep(x, "survival") %||% abort("This fit has no Surv() outcome to draw.")
  rises <- !is.null(found[["incidence"]])
  quantity <- if (rises) paste("Cumulative incidence of", found$incidence) else "Chance of survival"
  axes <- list(xlab = "Time", ylab = quantity, ylim = range(found$curves))
  open_plot(c(list(x = NA, xlim = range(found$times)), axes), ...)
  labels <- c("rule", paste("all", x[["labels"]] %||% x$arms))
  graphics::matlines(found$times, t(found$curves), type = "s", col = seq_along(labels), lty = 1)
  corner <- if (rises) "topleft" else "bottomleft"
  graphics::legend(corner, labels, col = seq_along(labels), lty = 1, bty = "n")
}
