# Looking up times, and writing them as Markdown.

runtime_titles <- c(
  serial = "Serial", spdag = "spdag", onetbb = "oneTBB", openmp = "OpenMP", taskflow = "Taskflow",
  boost = "Boost", vqsort = "vqsort"
)
rival_names <- setdiff(names(runtime_titles), c("serial", "spdag"))

# For each workload, a column of its row for `runtime`, or NA if it has none.
look_up <- function(rows, workloads, runtime, column = "seconds") {
  own <- rows[rows$runtime == runtime, ]
  own[[column]][match(workloads, own$workload)]
}

# For each workload, the row of its fastest rival.
best_rivals <- function(rows, workloads) {
  rivals <- rows[rows$runtime %in% rival_names & !is.na(rows$seconds), ]
  rivals <- rivals[order(rivals$seconds), ]
  rivals[match(workloads, rivals$workload), ]
}

# Three significant digits, but every digit of a whole number.
digits <- function(values) {
  places <- pmin(3, pmax(0, 2 - floor(log10(pmax(signif(values, 3), 1e-9)))))
  vapply(seq_along(values), function(i) {
    if (is.finite(values[i])) formatC(values[i], format = "f", digits = places[i], big.mark = ",") else ""
  }, "")
}

# Milliseconds, or how the run failed.
time_cells <- function(rows, workloads, runtime) {
  status <- look_up(rows, workloads, runtime, "status")
  ifelse(is.na(status) | status == "ok", digits(1e3 * look_up(rows, workloads, runtime)), status)
}

# The same for several runtimes, as a named list of columns.
time_columns <- function(rows, workloads, titles) {
  setNames(lapply(names(titles), time_cells, rows = rows, workloads = workloads), titles)
}

# The lines of a table, from a named list of columns. An empty column is left out. The first `texts` are aligned left.
markdown <- function(columns, texts = 1) {
  if (length(columns[[1]]) == 0) {
    return(NULL)
  }
  rules <- ifelse(seq_along(columns) <= texts, "---", "--:")
  used <- vapply(columns, function(cells) any(cells != ""), TRUE)
  line <- function(cells) paste("|", do.call(paste, c(unname(as.list(cells[used])), sep = " | ")), "|")
  c(line(names(columns)), paste0("|", paste(rules[used], collapse = "|"), "|"), line(columns))
}

# Calls `columns(rows, workloads)` with a row for each workload and number of workers, which it names together.
by_workers <- function(rows, columns) {
  keys <- unique(rows[order(rows$workload, rows$workers), c("workload", "workers")])
  rows$workload <- paste(rows$workload, rows$workers)
  markdown(c(list(Workload = keys$workload, Workers = keys$workers), columns(rows, paste(keys$workload, keys$workers))))
}
