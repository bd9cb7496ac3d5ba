# The tables of the experiments that follow the papers. They read the `runs` and the stalls of tables.R.

style_table <- function() {
  titles <- c(spdag = "`fork_join`", work_first = "`work_first`", `work_first-release` = "Releasing", coro = "`coro`")
  by_workers(name_sizes(study("styles")), function(rows, workloads) {
    setNames(lapply(names(titles), function(runtime) {
      mib <- look_up(rows, workloads, runtime, "peak_kib") / 1024
      paste0(time_cells(rows, workloads, runtime), ifelse(is.na(mib), "", sprintf(" (%.0f)", mib)))
    }), titles)
  })
}

incounter_table <- function() {
  titles <- c(
    dynamic = "Default", `coin-only` = "Coin only", `fetch-add` = "Fetch-and-add",
    `fixed-2` = "Fixed depth 2", `fixed-4` = "4", `fixed-8` = "8"
  )
  rows <- rbind(study("workers"), study("indegree2"), study("snzi"))
  by_workers(rows, function(rows, workloads) time_columns(rows, workloads, titles))
}

# The time of `runtime` over that of the fastest of `others`, on the same work and the most workers.
time_over <- function(rows, runtime, others = setdiff(rows$runtime, runtime)) {
  rows <- on_most_workers(rows)
  vapply(split(rows, paste(rows$workload, rows$size)), function(same) {
    own <- same$seconds[same$runtime == runtime]
    best <- sort(same$seconds[same$runtime %in% others])
    own[1] / best[1]
  }, 0)
}

# The lines of a table, from named vectors of values. Each is shown as its range, and left out if it is incomplete.
range_table <- function(heading, figures) {
  figures <- Filter(function(values) length(values) > 0 && all(is.finite(values)), figures)
  ranges <- vapply(figures, function(values) paste(unique(digits(range(values))), collapse = " to "), "")
  markdown(setNames(list(names(figures), ranges), c(heading, "Here")))
}

claim_table <- function() {
  under <- function(policy, name) study(name)[study(name)$runtime == policy, ]
  leaf_time <- function(policy) 1e9 * under(policy, "size")$seconds / under(policy, "size")$size
  static <- setdiff(study("workers")$runtime, c("dynamic", "coin-only"))
  work <- on_most_workers(study("work"))
  slowest_over_fastest <- function(steps) {
    seconds <- work$seconds[work$work == steps]
    if (length(seconds) > 1) max(seconds) / min(seconds)
  }
  range_table("Claim, and what is measured", list(
    `**The dynamic in-counter is the fastest on a fan-in.** The default's time over the best fixed counter's` =
      time_over(study("workers"), "dynamic", static),
    `The same for the coin only` = time_over(study("workers"), "coin-only", static),
    `**Its cost does not depend on the size.** Nanoseconds a leaf, over sizes that differ 256-fold` =
      leaf_time("dynamic"),
    `The same for the coin only` = leaf_time("coin-only"),
    `**It is within a factor of two of fetch-and-add at indegree 2.** Its time over that of fetch-and-add` =
      time_over(study("indegree2"), "dynamic", "fetch-add"),
    `The same for the coin only` = time_over(study("indegree2"), "coin-only", "fetch-add"),
    `**A wide range of growth thresholds does well.** Milliseconds, at thresholds from 1 to a million` =
      1e3 * under("dynamic", "threshold")$seconds,
    `The same for the coin only` = 1e3 * under("coin-only", "threshold")$seconds,
    `**The policies converge as tasks grow.** The slowest over the fastest, at 1 step of work a leaf` =
      slowest_over_fastest(1),
    `The same at 1,000 steps` = slowest_over_fastest(1000),
    `**A bare SNZI beats fetch-and-add.** The best tree's time over that of fetch-and-add` =
      1 / time_over(study("snzi"), "fetch-add"),
    `**Yang: a wait-free queue is about as fast as fetch-and-add.** Its time over that of fetch-and-add` =
      time_over(queues[queues$workers == max(untuned$workers, 0), ], "spdag", "fetch-add")
  ))
}

stall_table <- function() {
  if (is.null(stalls)) {
    return(NULL)
  }
  titles <- c(
    `fetch-add` = "Fetch-and-add", `coin-only` = "Coin only", dynamic = "Default", `dynamic-always` = "`dynamic(1)`"
  )
  counts <- intersect(c(16, 64, 256, 512, 1024), stalls$simulated_processors)
  each <- function(policy) {
    own <- stalls[stalls$policy == policy, ]
    digits((own$stalls / own$operations)[match(counts, own$simulated_processors)])
  }
  markdown(c(list(`Simulated processors` = plain_numbers(counts)), setNames(lapply(names(titles), each), titles)))
}

stall_cause_table <- function() {
  if (is.null(stall_causes)) {
    return(NULL)
  }
  rows <- stall_causes
  markdown(texts = 2, list(
    Rule = ifelse(rows$policy == "coin-only", "Coin only", "Default"), Cap = ifelse(rows$capped == 1, "Yes", "No"),
    `1 / probability` = plain_numbers(rows$threshold),
    `Leaves a processor` = plain_numbers(rows$leaves / rows$simulated_processors),
    Nodes = plain_numbers(rows$incounter_nodes), `Stalls an operation` = digits(rows$stalls / rows$operations),
    `In retries` = sprintf("%.0f%%", 100 * rows$retry_stalls / pmax(rows$stalls, 1))
  ))
}

granularity_table <- function() {
  rows <- study("granularity")
  pooled <- rows[rows$runtime != "serial", ]
  keys <- unique(pooled[order(pooled$workload, pooled$cutoff), c("workload", "size", "cutoff")])
  pooled$workload <- paste(pooled$workload, pooled$cutoff)
  cases <- paste(keys$workload, keys$cutoff)
  titles <- c(runtime_titles["spdag"], `spdag-oldest` = "Oldest first", runtime_titles[rival_names])
  markdown(c(
    list(
      Workload = paste(keys$workload, keys$size), `Cut-off` = keys$cutoff,
      Serial = time_cells(rows, keys$workload, "serial")
    ),
    time_columns(pooled, cases, titles), list(Lead = digits(lead(pooled, pooled, cases)))
  ))
}
