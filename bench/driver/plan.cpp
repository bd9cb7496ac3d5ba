#include "driver/plan.hpp"

#include <array>

namespace bench {
namespace {

constexpr const char* tuned_study = "tuned";

using variants = std::vector<settings>;

struct study {
  const char* name;
  bool (*admits)(const runtime_info&);
  std::vector<std::string> workloads;
  bool needs_every_worker_count;
  variants (*vary)(const entry&, const settings&);
};

bool is_policy(const runtime_info& runtime) { return runtime.plays == role::policy; }
bool is_contender(const runtime_info& runtime) { return !is_policy(runtime) && runtime.plays != role::style; }
bool is_not_policy(const runtime_info& runtime) { return !is_policy(runtime); }
bool is_fork_style(const runtime_info& runtime) { return runtime.plays == role::style || runtime.plays == role::ours; }

variants as_given(const entry& /*what*/, const settings& base) { return {base}; }

variants over(settings base, unsigned settings::* field, std::initializer_list<unsigned> values) {
  variants all;
  for (const unsigned value : values) {
    base.*field = value;
    all.push_back(base);
  }
  return all;
}

variants over_sizes(const entry& /*what*/, const settings& base) {
  variants all;
  for (settings each = base; each.size >= 64 && all.size() < 5; each.size /= 4) all.push_back(each);
  return all;
}

variants over_thresholds(const entry& what, const settings& base) {
  if (what.runtime.name != "dynamic" && what.runtime.name != "coin-only") return {};
  return over(base, &settings::threshold, {1, 10, 50, 100, 1000, 10'000, 1'000'000});
}

/// Heavier leaves are fewer, so that no run is much longer than another.
variants over_work(const entry& /*what*/, const settings& base) {
  variants all = over(base, &settings::work, {1, 10, 100, 1000, 10'000});
  for (settings& each : all) each.size = std::max<std::uint64_t>(each.size / (2 + each.work / 25), 1);
  return all;
}

/// The answer does not depend on the workers, and one disturbs the clock least. A queue has no dag.
variants recorded_on_one_worker(const entry& what, const settings& base) {
  if (what.runtime.name != "spdag" || what.runtime.counters == nullptr) return {};
  settings alone = base;
  alone.workers = 1;
  alone.is_recorded = true;
  return {alone};
}

variants with_cutoff(const entry& what, const settings& base) {
  if (what.workload.cutoff == 0 || what.runtime.plays == role::baseline) return {};
  return over(base, &settings::cutoff, {what.workload.cutoff});
}

/// From a third of the workload's own cut-off to twice it.
variants over_cutoffs(const entry& what, const settings& base) {
  if (what.runtime.plays == role::baseline) return {};
  const unsigned own = what.workload.cutoff;
  return over(base, &settings::cutoff, {own / 3, 2 * own / 3, own, 4 * own / 3, 5 * own / 3, 2 * own});
}

/// The Blaze-Tasks paper's cut-offs, from none to nearly a single task.
variants over_granularities(const entry& what, const settings& base) {
  if (what.runtime.plays == role::baseline) return {base};
  variants all = what.workload.name == std::string_view("pool_fib")
                     ? over(base, &settings::cutoff, {0, 4, 10, 16, 22, 28, 34, 40})
                     : over(base, &settings::cutoff, {0, 2, 4, 6, 8, 10, 12, 14});
  std::erase_if(all, [](const settings& each) { return each.cutoff > each.size; });
  return all;
}

/// These repeat fib and nqueens, so only a study that names them runs them.
const std::vector<std::string> granularity_workloads{"pool_fib", "pool_nqueens"};

bool runs(const study& each, const std::string& workload) {
  return each.workloads.empty() ? !passes(granularity_workloads, workload) : passes(each.workloads, workload);
}

const std::array<study, 12> studies{{
    {"rivals", is_contender, {}, true, as_given},
    {tuned_study, is_contender, {}, false, with_cutoff},
    {"cutoff", is_contender, {"fib", "nqueens"}, false, over_cutoffs},
    {"granularity", is_not_policy, granularity_workloads, false, over_granularities},
    {"styles",
     is_fork_style,
     {"cholesky", "fft", "fib", "heat", "integrate", "knapsack", "lu", "matmul", "nqueens", "quicksort", "rectmul",
      "skynet", "strassen", "uts", "uts_binomial"},
     true,
     as_given},
    {recorded_study, is_contender, {}, false, recorded_on_one_worker},
    {"workers", is_policy, {"fanin"}, true, as_given},
    {"size", is_policy, {"fanin"}, false, over_sizes},
    {"indegree2", is_policy, {"indegree2"}, true, as_given},
    {"threshold", is_policy, {"fanin"}, false, over_thresholds},
    {"work", is_policy, {"fanin"}, true, over_work},
    {"snzi", is_policy, {"snzi"}, true, as_given},
}};

settings base_settings(const request& asked, const workload_info& workload, unsigned workers) {
  const settings base{asked.size.value_or(workload.size.*asked.scale), workers, asked.seed};
  if (base.size >= 1 && base.size <= workload.largest) return base;
  throw std::invalid_argument("the size of " + std::string(workload.name) + " must be from 1 to " +
                              std::to_string(workload.largest));
}

}  // namespace

std::vector<std::string> study_names() {
  std::vector<std::string> names;
  names.reserve(studies.size() + 1);
  for (const study& each : studies) names.emplace_back(each.name);
  names.emplace_back(simulated_study);
  return names;
}

bool passes(const std::vector<std::string>& filter, const std::string& name) {
  return filter.empty() || std::find(filter.begin(), filter.end(), name) != filter.end();
}

std::vector<trial> make_plan(const request& asked) {
  const unsigned most = *std::max_element(asked.workers.begin(), asked.workers.end());
  std::vector<trial> plan;
  for (const study& each : studies) {
    if (!passes(asked.studies, each.name)) continue;
    const auto first = static_cast<std::ptrdiff_t>(plan.size());
    for (const entry& what : catalogue()) {
      const bool is_wanted = passes(asked.workloads, what.workload.name) && passes(asked.runtimes, what.runtime.name);
      const bool fits = each.admits(what.runtime) && runs(each, what.workload.name);
      if (!is_wanted || !fits) continue;
      const bool is_serial = what.runtime.plays == role::baseline;
      for (const unsigned workers : is_serial                       ? std::vector{1U}
                                    : each.needs_every_worker_count ? asked.workers
                                                                    : std::vector{most}) {
        for (settings given : each.vary(what, base_settings(asked, what.workload, workers))) {
          if (each.name == std::string_view(tuned_study)) given.cutoff = asked.cutoff.value_or(given.cutoff);
          if (given.is_recorded && !asked.size) given.size = std::min(given.size, what.workload.largest_recorded);
          plan.push_back({each.name, &what, given});
        }
      }
    }
    const auto key = [](const trial& t) {
      return std::tuple(std::string_view(t.what->workload.name), t.given.workers, t.given.cutoff, t.given.work,
                        t.given.size, t.given.threshold, t.what->runtime.plays, t.what);
    };
    std::sort(plan.begin() + first, plan.end(), [&](const trial& a, const trial& b) { return key(a) < key(b); });
  }
  return plan;
}

std::vector<trial> make_published_plan(const request& asked) {
  const unsigned most = *std::max_element(asked.workers.begin(), asked.workers.end());
  const std::vector<unsigned> ends = most == 1 ? std::vector{1U} : std::vector{1U, most};
  std::vector<trial> plan;
  const auto add = [&](std::vector<std::string> names, std::vector<std::string> workloads,
                       std::vector<unsigned> workers, std::optional<std::uint64_t> size = {}) {
    request part = asked;
    part.studies = std::move(names);
    part.workloads = std::move(workloads);
    part.workers = std::move(workers);
    part.size = size;
    const std::vector<trial> more = make_plan(part);
    plan.insert(plan.end(), more.begin(), more.end());
  };
  add({"rivals"}, {}, ends);
  add({"rivals"}, {"queue_pairs", "queue_mixed"}, {4 * most});
  add({tuned_study, "granularity"}, {}, {most});
  add({"styles"}, {"fib", "skynet", "nqueens", "knapsack", "uts_binomial"}, {most});
  if (asked.scale == &sizes::standard) add({"styles"}, {"uts_binomial"}, {most}, 3);  // The deep tree, T3L.
  add({"workers"}, {}, ends);
  add({"size", "indegree2", "threshold", "work", "snzi"}, {}, {most});
  return plan;
}

}  // namespace bench
