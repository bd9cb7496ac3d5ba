# What spdag's recorder says of each workload's dag.

with_parallelism <- function(rows) {
  rows <- rows[which(rows$span_seconds > 0), ]
  rows$parallelism <- rows$work_seconds / rows$span_seconds
  rows
}

plot_parallelism <- function(rows) {
  known <- with_parallelism(rows)
  if (nrow(known) == 0) {
    return(NULL)
  }
  figure <- ggplot(known, aes(.data$parallelism, reorder(.data$workload, .data$parallelism))) +
    geom_point(size = 2, colour = runtime_colours[["spdag"]], na.rm = TRUE) +
    scale_x_log10(labels = plain_numbers)
  finish(figure, rows, c(7, 2 + 0.17 * nrow(rows)), "Parallelism: work over span",
    "An interrupt lengthens the span, so the values of fine-grained workloads are too low", "work / span", NULL
  )
}

plot_prediction <- function(rows) {
  known <- with_parallelism(rows)
  if (nrow(known) == 0) {
    return(NULL)
  }
  curves <- merge(known[c("workload", "parallelism")], data.frame(count = 2^(0:8)))
  curves$least <- curves$parallelism / ((curves$parallelism - 1) / curves$count + 1)
  curves$most <- pmin(curves$count, curves$parallelism)
  figure <- ggplot(curves, aes(.data$count, ymin = .data$least, ymax = .data$most)) +
    geom_abline(linetype = "dashed", colour = "grey60") +
    geom_ribbon(fill = runtime_colours[["spdag"]], colour = runtime_colours[["spdag"]], alpha = 0.3, na.rm = TRUE) +
    doubling_x(4^(0:4)) +
    scale_y_continuous(trans = "log2", breaks = 4^(0:4), limits = c(0.9, 256)) +
    facet_wrap(~workload, ncol = 6)
  finish(figure, rows, c(max(7, 2 * min(nrow(known), 6)), 2.2 + 1.5 * ceiling(nrow(known) / 6)),
    "Predicted, not measured: bounds on speed-up", "From work and span, if stealing is free and memory keeps up",
    "workers", "predicted speed-up over one worker"
  )
}
