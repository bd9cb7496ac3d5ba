# Reading the driver's files, and the look that all figures share.

suppressPackageStartupMessages(library(ggplot2))

read_table <- function(path) {
  if (file.exists(path)) read.csv(path, stringsAsFactors = FALSE) else NULL
}

# One row for each trial: the median of its rounds, the range of their times, and whether any failed.
read_runs <- function(path) {
  rows <- read_table(path)
  if (NROW(rows) == 0) {
    return(NULL)
  }
  keys <- c("study", "workload", "runtime", "workers", "size", "cutoff", "work", "threshold", "machine", "compiler")
  summarise <- function(rounds) {
    measured <- c("seconds", "peak_kib", "steals", "incounter_nodes", "stacks", "work_seconds", "span_seconds")
    medians <- lapply(rounds[measured], function(values) median(as.numeric(values)))
    data.frame(rounds[1, keys], medians, fastest = min(rounds$seconds), slowest = max(rounds$seconds),
      rounds = nrow(rounds), status = rounds$status[nrow(rounds)]
    )
  }
  do.call(rbind, lapply(split(rows, do.call(paste, rows[keys])), summarise))
}

# The queues run on threads of their own, and have rivals of their own.
is_queue <- function(rows) startsWith(as.character(rows$workload), "queue_")

# Adds the size to the name of a workload that ran at more than one.
name_sizes <- function(rows) {
  if (NROW(rows) == 0) {
    return(rows)
  }
  sizes <- ave(rows$size, rows$workload, FUN = function(values) length(unique(values)))
  rows$workload <- ifelse(sizes > 1, paste(rows$workload, rows$size), rows$workload)
  rows
}

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
runtime_colours <- c(
  spdag = "#D55E00", serial = "#000000", onetbb = "#0072B2", openmp = "#009E73", taskflow = "#CC79A7",
  boost = "#56B4E9", vqsort = "#E69F00", calls = "#999999", `spdag-oldest` = "#E69F00",
  work_first = "#0072B2", `work_first-release` = "#56B4E9", coro = "#009E73",
  dynamic = "#D55E00", `coin-only` = "#CC79A7", `dynamic-always` = "#E69F00", `fetch-add` = "#000000",
  `fixed-2` = "#56B4E9", `fixed-4` = "#0072B2", `fixed-8` = "#009E73"
)

plain_numbers <- function(values) {
  vapply(values, function(value) format(value, big.mark = ",", scientific = FALSE, digits = 3), "")
}

doubling_x <- function(values) scale_x_continuous(trans = "log2", breaks = unique(values), labels = plain_numbers)

# The common look. The caption says where the rows were measured, and which runs failed.
finish <- function(figure, rows, inches, title, subtitle, x, y) {
  failed <- rows[which(rows$status != "ok"), ]
  failures <- unique(sprintf("%s %s on %s", failed$runtime, failed$status, failed$workload))
  source_line <- if (!is.null(rows$machine)) paste0(rows$machine[1], "; ", rows$compiler[1], ". Medians of the rounds.")
  caption <- paste(c(source_line, strwrap(paste(failures, collapse = "; "), 130)), collapse = "\n")
  figure <- figure +
    scale_colour_manual(values = runtime_colours, limits = function(used) intersect(names(runtime_colours), used)) +
    labs(title = title, subtitle = subtitle, x = x, y = y, colour = NULL, caption = trimws(caption)) +
    theme_bw(base_size = 11) +
    theme(legend.position = "top", panel.grid.minor = element_blank(), plot.title.position = "plot")
  attr(figure, "inches") <- inches
  figure
}

lines_and_points <- function() list(geom_line(na.rm = TRUE), geom_point(size = 1.6, na.rm = TRUE))

workers_label <- function(workers) {
  counts <- sort(unique(workers))
  factor(workers, counts, paste(counts, ifelse(counts == 1, "worker", "workers")))
}
