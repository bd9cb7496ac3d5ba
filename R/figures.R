# usage: Rscript figures.R DIRECTORY
# Draws a figure for each study that has rows in the directory's CSV files.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
here <- dirname(gsub("~+~", " ", script, fixed = TRUE))
for (part in c("results.R", "rivals.R", "incounters.R", "predictions.R", "cores.R")) source(file.path(here, part))

directory <- commandArgs(trailingOnly = TRUE)
if (length(directory) != 1 || !dir.exists(directory)) stop("give the directory that holds results.csv", call. = FALSE)

runs <- read_runs(file.path(directory, "results.csv"))
study <- function(name) runs[runs$study == name, ]

figures <- list(
  lead = list(plot_lead, rbind(study("rivals"), study("tuned"))),
  speedup = list(plot_speedup, study("rivals")),
  memory = list(plot_memory, study("rivals")),
  queues = list(plot_queues, study("rivals")),
  styles = list(plot_styles, name_sizes(study("styles"))),
  styles_memory = list(plot_memory, name_sizes(study("styles"))),
  parallelism = list(plot_parallelism, study("span")),
  scaling_predicted = list(plot_prediction, study("span")),
  cutoff = list(plot_cutoff, study("cutoff")),
  fanin_workers = list(plot_throughput, study("workers")),
  fanin_counters = list(plot_counters, study("workers")),
  fanin_size = list(plot_size, study("size")),
  fanin_threshold = list(plot_threshold, study("threshold")),
  fanin_work = list(plot_work, study("work")),
  indegree2 = list(plot_throughput, study("indegree2")),
  snzi = list(plot_throughput, study("snzi")),
  stalls_simulated = list(plot_stalls, read_table(file.path(directory, "stalls.csv"))),
  speedup_simulated = list(plot_simulated_speedup, read_table(file.path(directory, "cores.csv")))
)

drawn <- character()
for (name in names(figures)) {
  path <- file.path(directory, paste0(name, ".png"))
  rows <- figures[[name]][[2]]
  figure <- if (NROW(rows) > 0) figures[[name]][[1]](rows)
  if (is.null(figure)) {
    unlink(path)
    next
  }
  size <- attr(figure, "inches")
  suppressMessages(ggsave(gsub("%", "%%", path, fixed = TRUE), figure, width = size[1], height = size[2], dpi = 110))
  drawn <- c(drawn, basename(path))
}
message("Figures in ", directory, ": ", if (length(drawn) > 0) paste(drawn, collapse = " ") else "none")
