# spdag beside its rivals.

# Gives each row the time of `runtime` on the same work.
beside <- function(rows, runtime, keys) {
  reference <- rows[rows$runtime == runtime, c(keys, "seconds")]
  names(reference) <- c(keys, "reference")
  merge(rows[rows$runtime != runtime, ], reference)
}

# A panel for each number of workers, and one in which each rival has a cut-off wherever the workload has one.
plot_lead <- function(rows) {
  rows <- rows[!is_queue(rows) & rows$runtime != "calls", ]
  tuned <- rows[rows$study == "tuned" & rows$runtime != "spdag", ]
  rows <- rows[rows$study == "rivals", ]
  serial <- rows[rows$runtime == "serial", names(rows) != "workers"]
  rows <- rbind(rows[rows$runtime != "serial", ], merge(serial, data.frame(workers = unique(rows$workers))))
  rivals <- beside(rows, "spdag", c("workload", "workers"))
  if (all(is.na(rivals$seconds / rivals$reference))) {
    return(NULL)
  }
  rivals$panel <- workers_label(rivals$workers)
  widest <- rivals[rivals$workers %in% tuned$workers, ]
  if (nrow(widest) > 0) {
    same <- match(paste(widest$workload, widest$runtime), paste(tuned$workload, tuned$runtime))
    widest$seconds <- pmin(widest$seconds, tuned$seconds[same], na.rm = TRUE)
    widest$panel <- factor(paste0(widest$panel, ", rivals with cut-offs"))
    rivals <- rbind(rivals, widest)
  }
  rivals$ratio <- rivals$seconds / rivals$reference
  last <- rivals$panel == tail(levels(rivals$panel), 1) & rivals$runtime != "serial"
  rivals$workload <- reorder(rivals$workload, ifelse(last, rivals$ratio, NA), function(ratios) {
    min(c(ratios, Inf), na.rm = TRUE)
  })
  figure <- ggplot(rivals, aes(.data$ratio, .data$workload, colour = .data$runtime)) +
    geom_vline(xintercept = 1, colour = runtime_colours[["spdag"]]) +
    geom_point(size = 2, alpha = 0.85, na.rm = TRUE) +
    scale_x_log10(labels = plain_numbers) +
    facet_wrap(~panel, ncol = 4)
  panels <- nlevels(rivals$panel)
  finish(figure, rivals, c(4 + 2.4 * min(panels, 4), 2.2 + 0.18 * nlevels(rivals$workload) * ceiling(panels / 4)),
    "How much longer each runtime takes than spdag", "Right of the line, spdag with no cut-off is faster",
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
  rows <- rows[is_queue(rows), ]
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
    "levels that fork", "milliseconds"
  )
}
