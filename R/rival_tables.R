# The tables that set spdag beside its rivals and beside serial code. They read the `runs` of tables.R.

untuned <- study("rivals")[!is_queue(study("rivals")), ]
widest <- on_most_workers(untuned)
alone <- untuned[untuned$workers == 1, ]
tuned <- study("tuned")
queues <- study("rivals")[is_queue(study("rivals")), ]

groups <- list(
  recursions = c(
    "async_fib", "chained_fanin", "cholesky", "cosine", "fanin", "fib", "floorplan", "indegree2", "integrate",
    "knapsack", "nqueens", "pi", "quicksort", "skynet", "tsp", "uts", "uts_binomial", "vertex_fib"
  ),
  loops = c(
    "short_loop", "small_loop", "flat_loop", "small_reduction", "large_reduction", "small_stencil", "large_stencil",
    "skewed_loop", "slow_few", "scratch_blocks"
  ),
  library = c("sort", "sort_strings", "scan", "wavefront", "new_graph", "jobs", "latency", "oldest_first")
)
groups$kernels <- setdiff(widest$workload, unlist(groups))

# A smaller gap than this is not listed as a loss.
tie <- 1.05

lead <- function(rivals, ours, workloads) best_rivals(rivals, workloads)$seconds / look_up(ours, workloads, "spdag")

# Each rival at its best, which is with or without a cut-off, over spdag's time in `ours`.
lead_over_tuned <- function(ours, workloads) lead(rbind(widest, tuned), ours, workloads)

group_table <- function(name) {
  workloads <- intersect(groups[[name]], widest$workload)
  if (name %in% c("recursions", "kernels")) workloads <- workloads[order(-lead(widest, widest, workloads))]
  markdown(c(
    list(Workload = workloads, Size = plain_numbers(widest$size[match(workloads, widest$workload)])),
    time_columns(widest, workloads, runtime_titles),
    list(Lead = digits(lead(widest, widest, workloads)), `Lead on one` = digits(lead(alone, alone, workloads)))
  ))
}

cut_off_table <- function() {
  workloads <- unique(tuned$workload)
  workloads <- workloads[order(-lead_over_tuned(widest, workloads))]
  markdown(c(
    list(
      Workload = workloads, Levels = tuned$cutoff[match(workloads, tuned$workload)],
      Serial = time_cells(widest, workloads, "serial"), `spdag without` = time_cells(widest, workloads, "spdag")
    ),
    time_columns(tuned, workloads, runtime_titles[-1]),
    list(
      `Lead without` = digits(lead_over_tuned(widest, workloads)),
      `Lead with` = digits(lead_over_tuned(tuned, workloads))
    )
  ))
}

# The workloads on which spdag with no cut-off is slower than the rows of `winners`, worst first.
losses <- function(ours, winners, winner_titles) {
  ratio <- look_up(ours, winners$workload, "spdag") / winners$seconds
  lost <- which(ratio > tie)
  lost <- lost[order(-ratio[lost])]
  workloads <- winners$workload[lost]
  if (length(lost) == 0) {
    return(if (any(is.finite(ratio))) "None.")
  }
  markdown(texts = 2, list(
    Workload = workloads, Fastest = winner_titles[lost], `Its time` = digits(1e3 * winners$seconds[lost]),
    spdag = time_cells(ours, workloads, "spdag"), `Times as long` = digits(ratio[lost]),
    `With a cut-off` = digits(look_up(tuned, workloads, "spdag") / winners$seconds[lost])
  ))
}

behind_serial_table <- function() {
  serial <- widest[widest$runtime == "serial", ]
  losses(widest, serial, rep("Serial code", nrow(serial)))
}

behind_rivals_table <- function() {
  ours <- rbind(widest, queues[queues$workers == max(untuned$workers, 0), ])
  best <- best_rivals(rbind(ours, tuned), unique(ours$workload))
  losses(ours, best, paste0(runtime_titles[best$runtime], ifelse(best$cutoff > 0, ", with a cut-off", "")))
}

cost_table <- function() {
  what <- c(
    fib = "A `fork_join`", async_fib = "A `finish` with one `async`", vertex_fib = "A `chain` and a `spawn`",
    oldest_first = "A task of an `oldest_first` pool", latency = "An outermost call, with one fork",
    jobs = "A `submit` and a `get`", new_graph = "A node of a graph, built and run"
  )
  workloads <- intersect(names(what), alone$workload)
  size <- alone$size[match(workloads, alone$workload)]
  inner_calls_of_fib <- round(((1 + sqrt(5)) / 2)^(size + 1) / sqrt(5)) - 1
  count <- ifelse(workloads %in% c("latency", "jobs"), size, inner_calls_of_fib)
  count[workloads == "new_graph"] <- size[workloads == "new_graph"]^2
  each <- function(runtime) digits(1e9 * look_up(alone, workloads, runtime) / count)
  markdown(texts = 2, c(
    list(`Nanoseconds for` = what[workloads], Workload = workloads),
    setNames(lapply(names(runtime_titles), each), runtime_titles)
  ))
}

queue_table <- function() {
  titles <- c(
    `fetch-add` = "Bare fetch-and-add", spdag = "`wait_free_queue`", onetbb = "`tbb::concurrent_queue`",
    boost = "Boost.Lockfree"
  )
  by_workers(queues, function(rows, workloads) time_columns(rows, workloads, titles))
}

# Each row sums up one ratio for each workload.
headline_table <- function() {
  fine <- intersect(tuned$workload, widest$workload)
  of_group <- function(name) {
    workloads <- intersect(groups[[name]], widest$workload)
    setNames(lead(widest, widest, workloads), workloads)
  }
  leads <- list(
    `Recursions; nobody has a cut-off` = setNames(lead(widest, widest, fine), fine),
    `Recursions; only the rivals have one` = setNames(lead_over_tuned(widest, fine), fine),
    `Recursions; everybody has one` = setNames(lead_over_tuned(tuned, fine), fine),
    Loops = of_group("loops"), `Coarse kernels` = of_group("kernels"),
    `Sorts, scans, graphs and jobs` = of_group("library")
  )
  leads <- Filter(length, lapply(leads, function(ratios) ratios[is.finite(ratios)]))
  extreme <- function(pick) {
    vapply(leads, function(ratios) sprintf("%s (%s)", digits(ratios[pick(ratios)]), names(pick(ratios))), "")
  }
  markdown(list(
    `Best rival's time over spdag's` = names(leads), Workloads = lengths(leads),
    `Geometric mean` = digits(vapply(leads, function(ratios) exp(mean(log(ratios))), 0)),
    Worst = extreme(which.min), Best = extreme(which.max)
  ))
}

serial_line <- function() {
  fib_over <- function(runtime) look_up(alone, "fib", "spdag") / look_up(alone, "fib", runtime)
  workloads <- unique(widest$workload)
  over_serial <- look_up(widest, workloads, "spdag") / look_up(widest, workloads, "serial")
  if (is.na(fib_over("serial")) || is.na(fib_over("calls"))) {
    return(NULL)
  }
  strwrap(width = 120, paste(
    "With a fork for each call, Fibonacci on one worker takes", digits(fib_over("serial")),
    "times as long as ordinary serial code, and", digits(fib_over("calls")),
    "times as long as calls that the compiler may not inline. With no cut-off, spdag on", max(widest$workers),
    "workers is slower than serial code on", sum(over_serial > tie, na.rm = TRUE), "of", sum(!is.na(over_serial)),
    "workloads."
  ))
}
