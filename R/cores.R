# The scheduler on simulated cores.

plot_simulated_speedup <- function(rows) {
  alone <- rows[rows$cores == 1, c("workload", "ns")]
  rows <- merge(rows, alone, by = "workload", suffixes = c("", "_alone"))
  if (nrow(rows) == 0) {
    return(NULL)
  }
  rows$speedup <- rows$ns_alone / rows$ns
  rows$parallelism <- rows$work_ns / rows$span_ns
  rows$workload <- sprintf("%s\nwork / span = %s", rows$workload, plain_numbers(signif(rows$parallelism, 2)))
  widest <- rows[rows$cores == max(rows$cores), ]
  ideal <- merge(widest[c("workload", "parallelism")], data.frame(cores = seq_len(max(rows$cores))))
  figure <- ggplot(rows, aes(.data$cores, .data$speedup)) +
    geom_line(aes(y = pmin(.data$cores, .data$parallelism)), ideal, linetype = "dashed", colour = "grey40") +
    geom_line(aes(colour = "spdag")) +
    geom_point(aes(colour = "spdag")) +
    geom_text(aes(label = sprintf("%.0f%%", 100 * .data$speedup / .data$cores)), widest, hjust = 1, vjust = 4.5) +
    scale_x_continuous(breaks = c(1, 64, 128, 256)) +
    scale_y_continuous(breaks = c(1, 64, 128, 192, 256)) +
    facet_wrap(~workload, nrow = 1)
  finish(figure, rows[c("workload", "cores")], c(11, 3.8), "Simulated: speed-up of the shipped scheduler",
    "Dashed: the ideal from work and span. The percentage is the efficiency on the most cores",
    "simulated cores", "speed-up over one worker"
  )
}
