# The studies of the sp-dag paper (Acar, Ben-David and Rainey), and the simulated one.

throughput_label <- "millions a second for each worker"

throughput_against <- function(rows, x) {
  per_worker <- function(seconds) rows$size / seconds / rows$workers / 1e6
  rows <- cbind(rows, rate = per_worker(rows$seconds), low = per_worker(rows$slowest), high = per_worker(rows$fastest))
  ggplot(rows, aes(.data[[x]], .data$rate, ymin = .data$low, ymax = .data$high, colour = .data$runtime)) +
    lines_and_points() +
    geom_linerange(na.rm = TRUE) +
    expand_limits(y = 0)
}

plot_throughput <- function(rows) {
  unit <- if (rows$workload[1] == "snzi") "Arrives with their departs" else "Leaves"
  finish(throughput_against(rows, "workers") + doubling_x(rows$workers), rows, c(7, 4.5),
    paste(rows$workload[1], "under each in-counter policy"),
    paste0(unit, ", out of ", plain_numbers(rows$size[1]), ". Higher is better, and flat is perfect scaling"),
    "workers", throughput_label
  )
}

plot_counters <- function(rows) {
  counters <- c(steals = "steals", incounter_nodes = "in-counter nodes", stacks = "stacks")
  long <- do.call(rbind, lapply(names(counters), function(name) {
    cbind(rows, counter = counters[[name]], count = rows[[name]])
  }))
  figure <- ggplot(long, aes(.data$workers, .data$count, colour = .data$runtime)) +
    lines_and_points() +
    doubling_x(rows$workers) +
    expand_limits(y = 0) +
    facet_wrap(~counter, scales = "free_y")
  finish(figure, rows, c(9, 4), "What a fan-in uses", paste(plain_numbers(rows$size[1]), "leaves"), "workers", NULL)
}

plot_size <- function(rows) {
  finish(throughput_against(rows, "size") + doubling_x(rows$size), rows, c(7, 4.5), "fanin at several sizes",
    paste("Higher is better.", workers_label(rows$workers[1])), "leaves", throughput_label
  )
}

plot_threshold <- function(rows) {
  figure <- throughput_against(rows, "threshold") + scale_x_log10(labels = plain_numbers)
  finish(figure, rows, c(7, 4.5), "fanin at several growth thresholds",
    paste0("Higher is better. ", workers_label(rows$workers[1]), ", where the default is ", 25 * rows$workers[1]),
    "1 / grow probability", throughput_label
  )
}

plot_work <- function(rows) {
  reference <- rows[rows$runtime == "fetch-add" & rows$workers == min(rows$workers), c("work", "seconds")]
  if (nrow(reference) == 0) {
    return(NULL)
  }
  rows$speedup <- reference$seconds[match(rows$work, reference$work)] / rows$seconds
  rows$panel <- workers_label(rows$workers)
  figure <- ggplot(rows, aes(.data$work, .data$speedup, colour = .data$runtime)) +
    lines_and_points() +
    scale_x_log10(labels = plain_numbers) +
    expand_limits(y = 0) +
    facet_wrap(~panel)
  finish(figure, rows, c(9, 4.5), "fanin with work in each leaf", "Higher is better",
    "steps of work, each about a nanosecond", paste("speed-up over fetch-add on", workers_label(min(rows$workers)))
  )
}

plot_stalls <- function(rows) {
  figure <- ggplot(rows, aes(.data$simulated_processors, .data$stalls / .data$operations, colour = .data$policy)) +
    lines_and_points() +
    doubling_x(rows$simulated_processors) +
    scale_y_continuous(
      trans = scales::pseudo_log_trans(0.005, 10), breaks = c(0, 10^(-2:3)), labels = plain_numbers
    )
  finish(figure, rows, c(7.5, 5), "Simulated: contention of a fan-in under the stall model",
    "Lower is better. coin-only is the paper's rule. dynamic, the default, adds growth after a steal",
    "simulated processors", "stalls for each spawn or signal"
  )
}
