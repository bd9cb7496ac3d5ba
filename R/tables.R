# usage: Rscript tables.R DIRECTORY
# Writes tables.md, with each table of docs/reference/performance.md that has rows in the directory's CSV files.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
here <- dirname(gsub("~+~", " ", script, fixed = TRUE))
for (part in c("results.R", "markdown.R")) source(file.path(here, part))

directory <- commandArgs(trailingOnly = TRUE)
if (length(directory) != 1 || !dir.exists(directory)) stop("give the directory that holds results.csv", call. = FALSE)
path <- file.path(directory, "tables.md")
unlink(path)
runs <- read_runs(file.path(directory, "results.csv"))
if (is.null(runs)) quit()
stalls <- read_table(file.path(directory, "stalls.csv"))
stall_causes <- read_table(file.path(directory, "stall_causes.csv"))
ranks <- read_table(file.path(directory, "mpi.csv"))

study <- function(name) runs[runs$study == name, ]
on_most_workers <- function(rows) rows[rows$workers == max(rows$workers, 0) | rows$runtime %in% c("serial", "calls"), ]

for (part in c("rival_tables.R", "paper_tables.R")) source(file.path(here, part))

machine_line <- function() {
  repeated <- runs[runs$rounds > 1, ]
  spread <- 50 * (repeated$slowest - repeated$fastest) / repeated$seconds
  strwrap(width = 120, paste(
    sprintf("Measured on %s, with %s, on up to", runs$machine[1], runs$compiler[1]),
    max(untuned$workers, tuned$workers, 1), "workers.",
    if (nrow(repeated) == 0) {
      "Each time is that of a single run."
    } else {
      sprintf(
        "Times are medians of up to %d runs. Half their range is typically %.0f%% of the median, and %s.",
        max(runs$rounds), median(spread, na.rm = TRUE),
        sprintf("over %.0f%% for one time in ten", quantile(spread, 0.9, na.rm = TRUE))
      )
    }
  ))
}

mpi_table <- function() {
  if (NROW(ranks) == 0) {
    return(NULL)
  }
  cases <- unique(ranks[c("workload", "how", "unit")])
  medians <- mapply(function(workload, how) {
    median(ranks$value[ranks$workload == workload & ranks$how == how])
  }, cases$workload, cases$how)
  markdown(texts = 2, list(Workload = cases$workload, How = cases$how, Median = paste(digits(medians), cases$unit)))
}

tables <- Filter(length, list(
  machine = machine_line(), headline = headline_table(), serial = serial_line(),
  recursions = group_table("recursions"), cut_offs = cut_off_table(), loops = group_table("loops"),
  kernels = group_table("kernels"), library = group_table("library"), costs = cost_table(),
  behind_serial = behind_serial_table(), behind_rivals = behind_rivals_table(), queues = queue_table(),
  styles = style_table(), incounters = incounter_table(), stalls = stall_table(),
  stall_causes = stall_cause_table(), claims = claim_table(), granularity = granularity_table(), mpi = mpi_table()
))
writeLines(unlist(Map(function(name, lines) c(paste("##", name), "", lines, ""), names(tables), tables)), path)
message("Tables in ", path, ": ", paste(names(tables), collapse = " "))
