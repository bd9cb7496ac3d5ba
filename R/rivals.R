# spdag beside its rivals.

# Gives each row the time of `runtime` on the same work.
beside <- function(rows, runtime, keys) {
  reference <- rows[rows$runtime == runtime, c(keys, "seconds")]
  names(reference) <- c(keys, "reference")
  merge(rows[rows$runtime != runtime, ], reference)
}

plot_lead <- function(rows) {
  rivals <- beside(rows[!rows$runtime %in% c("serial", "calls", "fetch-add"), ], "spdag", c("workload", "workers"))
  if (all(is.na(rivals$seconds / rivals$reference))) {
    return(NULL)
  }
  rivals$ratio <- rivals$seconds / rivals$reference
  rivals$workload <- reorder(rivals$workload, rivals$ratio, function(ratios) min(c(ratios, Inf), na.rm = TRUE))
  rivals$panel <- workers_label(rivals$workers)
  figure <- ggplot(rivals, aes(.data$ratio, .data$workload, colour = .data$runtime)) +
    geom_vline(xintercept = 1, colour = runtime_colours[["spdag"]]) +
    geom_point(size = 2, alpha = 0.85, na.rm = TRUE) +
    scale_x_log10(labels = plain_numbers) +
    facet_wrap(~panel, ncol = 4)
  panels <- nlevels(rivals$panel)
  finish(figure, rivals, c(4 + 2.4 * min(panels, 4), 2.2 + 0.18 * nlevels(rivals$workload) * ceiling(panels / 4)),
    "How much longer each runtime takes than spdag", "Right of the line, spdag's default constructs are faster",
    "time / spdag's time", NULL
  )
}

by_workload <- function(figure, rows, title, subtitle, x, y) {
  count <- length(unique(rows$workload))
  figure <- figure + lines_and_points() + facet_wrap(~workload, ncol = 6, scales = "free_y")
  finish(figure, rows, c(max(7, 2 * min(count, 6)), 2.2 + 1.6 * ceiling(count / 6)), title, subtitle, x, y)
}

plot_speedup <- function(rows) {
  rows <- beside(rows, "serial", "workload")
  if (nrow(rows) == 0) {
    return(NULL)
  }
  figure <- ggplot(rows, aes(.data$workers, .data$reference / .data$seconds, colour = .data$runtime)) +
    geom_hline(yintercept = 1, linetype = "dashed") +
    doubling_x(rows$workers) +
    expand_limits(y = 0)
  by_workload(figure, rows, "Speed-up over serial code",
    "Higher is better. The serial code has no forks, so the compiler may inline it or make loops of it",
    "workers", "serial time / time"
  )
}

plot_memory <- function(rows) {
  figure <- ggplot(rows, aes(.data$workers, .data$peak_kib / 1024, colour = .data$runtime)) +
    doubling_x(rows$workers) +
    expand_limits(y = 0)
  by_workload(figure, rows, "Peak resident memory", "Lower is better. It includes the input and the program",
    "workers", "MiB"
  )
}

plot_styles <- function(rows) {
  figure <- ggplot(rows, aes(.data$workers, 1e3 * .data$seconds, colour = .data$runtime)) +
    doubling_x(rows$workers) +
    expand_limits(y = 0)
  by_workload(figure, rows, "The three ways to fork", "Lower is better. spdag is fork_join and its loops",
    "workers", "milliseconds"
  )
}

plot_queues <- function(rows) {
  rows <- rows[startsWith(rows$workload, "queue_"), ]
  if (nrow(rows) == 0) {
    return(NULL)
  }
  figure <- ggplot(rows, aes(.data$workers, .data$size / .data$seconds / 1e6, colour = .data$runtime)) +
    lines_and_points() +
    doubling_x(rows$workers) +
    expand_limits(y = 0) +
    facet_wrap(~workload)
  finish(figure, rows, c(8, 4.5), "Concurrent queues",
    "Higher is better. Includes the work between operations; fetch-add moves indices and no values",
    "threads", "millions of operations a second"
  )
}

plot_cutoff <- function(rows) {
  figure <- ggplot(rows, aes(.data$cutoff, 1e3 * .data$seconds, colour = .data$runtime)) +
    lines_and_points() +
    scale_y_log10(labels = plain_numbers) +
    facet_wrap(~workload, scales = "free")
  finish(figure, rows, c(8, 4.5), "What a cut-off buys", paste("Lower is better.", workers_label(max(rows$workers))),
    "levels that run serially", "milliseconds"
  )
}
