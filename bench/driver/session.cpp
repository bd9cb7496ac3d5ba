#include "driver/session.hpp"

#include <iomanip>
#include <iostream>
#include <thread>
#include <utility>

#include "driver/csv.hpp"
#include "driver/progress.hpp"
#include "driver/summary.hpp"
#include "simulator/fanin.hpp"

namespace bench {
namespace {

using clock = std::chrono::steady_clock;

std::string describe_machine() {
  std::string model = "unknown processor";
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (const std::size_t colon = line.find(": "); line.starts_with("model name") && colon != std::string::npos)
      model = line.substr(colon + 2);
  }
  return model + ", " + std::to_string(std::thread::hardware_concurrency()) + " CPUs";
}

class results_file {
 public:
  explicit results_file(const std::filesystem::path& directory)
      : file_(directory / "results.csv",
              "study,workload,runtime,workers,size,cutoff,work,threshold,seed,round,status,seconds,peak_kib,steals,"
              "seizures,sleeps,incounter_nodes,stacks,work_seconds,span_seconds,machine,compiler") {}

  void add(const trial& planned, unsigned round, const measurement& taken) {
    const auto if_ok = [&](auto value) { return taken.result == status::ok ? std::optional(value) : std::nullopt; };
    using counts = spdag::statistics;
    const auto count = [&](std::uint64_t counts::* field) {
      return taken.counters ? if_ok(*taken.counters.*field) : std::nullopt;
    };
    const settings& given = planned.given;
    file_.row(planned.study, planned.what->workload.name, planned.what->runtime.name, given.workers, given.size,
              given.cutoff, given.work, given.threshold, given.seed, round, name_of(taken.result), if_ok(taken.seconds),
              if_ok(taken.peak_kib), count(&counts::steals), count(&counts::seizures), count(&counts::sleeps),
              count(&counts::incounter_nodes), count(&counts::fibers_created), taken.work_seconds, taken.span_seconds,
              machine_, BENCH_COMPILER);
  }

 private:
  csv_file file_;
  std::string machine_ = describe_machine();
};

/// A trial stops at a failure, or if even its fastest run was slow.
bool wants_another(const std::vector<measurement>& rounds, const session& how) {
  if (rounds.empty()) return true;
  const auto is_quick = [&](const measurement& each) { return !how.slow || each.seconds <= *how.slow; };
  return rounds.back().result == status::ok && std::any_of(rounds.begin(), rounds.end(), is_quick);
}

bool is_acceptable(const outcome& each) {
  const status last = each.rounds.back().result;
  const role plays = each.planned.what->runtime.plays;
  return last == status::ok || (last != status::wrong && (plays == role::rival || plays == role::baseline));
}

}  // namespace

bool run_timed(const std::vector<trial>& plan, const session& how) {
  results_file results(how.directory);
  std::vector<outcome> outcomes;
  outcomes.reserve(plan.size());
  for (const trial& each : plan) outcomes.push_back({each, {}});
  {
    progress bar(plan.size(), how.rounds);
    const clock::time_point start = clock::now();
    std::chrono::duration<double> next_round{};  // What the trials that go on took in the last round.
    for (unsigned round = 1; round <= how.rounds; ++round) {
      const std::chrono::duration<double, std::ratio<60>> end = clock::now() - start + std::exchange(next_round, {});
      if (round > 1 && how.minutes && end.count() > *how.minutes) break;
      for (auto& [planned, rounds] : outcomes) {
        bar.begin(planned.what->workload.name + (" on " + planned.what->runtime.name));
        if (wants_another(rounds, how)) {
          const clock::time_point began = clock::now();
          rounds.push_back(how.in_process ? measure_here(planned) : measure(planned, how.time_limit));
          results.add(planned, round, rounds.back());
          if (wants_another(rounds, how)) next_round += clock::now() - began;
        }
        bar.end();
      }
    }
  }
  print_summary(std::cout, outcomes);
  return std::all_of(outcomes.begin(), outcomes.end(), is_acceptable);
}

namespace {

using spdag::dag::incounter_policy;

/// The paper grows a leaf once in this many spawns.
unsigned usual_threshold(unsigned processors) { return 25 * processors; }

void simulate_policies(std::uint32_t usual, std::uint64_t seed, const std::filesystem::path& path) {
  struct series {
    std::string name;
    incounter_policy policy;
    std::uint32_t leaves_each;
  };
  // Retries at a crowded fixed tree are slow to simulate, and longer runs of it would show nothing new.
  const auto all_series = [usual](unsigned processors) {
    return std::vector<series>{{"dynamic", {}, usual},
                               {"coin-only", incounter_policy::coin_only(1.0 / usual_threshold(processors)), usual},
                               {"dynamic-always", incounter_policy::dynamic(1), usual},
                               {"fetch-add", incounter_policy::fetch_add(), usual},
                               {"fixed-4", incounter_policy::fixed(4), usual / 8},
                               {"fixed-8", incounter_policy::fixed(8), usual}};
  };
  csv_file file(path, "policy,simulated_processors,leaves,seed,operations,steps,stalls,steals,incounter_nodes");
  std::cout << "\nStalls for each in-counter operation (simulated)\n" << std::setw(10) << "processors";
  for (const series& each : all_series(1)) std::cout << std::setw(16) << each.name;
  for (unsigned processors = 1; processors <= 1024; processors *= 2) {
    std::cout << '\n' << std::setw(10) << processors;
    for (const series& each : all_series(processors)) {
      const std::uint32_t leaves = std::max(each.leaves_each * processors, 1U << 15);
      const simulated_costs costs = simulate_fanin({each.policy, processors}, processors, leaves, seed);
      file.row(each.name, processors, leaves, seed, costs.operations, costs.steps, costs.stalls, costs.steals,
               costs.nodes);
      std::cout << std::setw(16) << std::fixed << std::setprecision(3) << costs.stalls_per_operation() << std::flush;
    }
  }
  std::cout << '\n';
}

/// Changes one thing at a time, to tell what a growing tree's stalls are due to.
void simulate_causes(unsigned processors, std::uint32_t usual, std::uint64_t seed, const std::filesystem::path& path) {
  struct experiment {
    bool is_coin_only;
    unsigned threshold;
    std::uint32_t leaves_each;
    bool is_capped;
  };
  const unsigned rarely = usual_threshold(processors);
  const std::vector<experiment> all{
      {true, rarely, usual, true},      {true, rarely, usual, false},    {true, rarely, 4 * usual, true},
      {true, rarely, 16 * usual, true}, {true, 1000, usual, true},       {true, 100, usual, true},
      {true, 1, usual, true},           {true, 1, usual, false},         {false, rarely, usual, true},
      {false, rarely, usual, false},    {false, rarely, 4 * usual, true}};
  csv_file file(path,
                "policy,simulated_processors,threshold,leaves,capped,seed,operations,stalls,retry_stalls,"
                "incounter_nodes");
  for (const experiment& each : all) {
    const auto make_policy = each.is_coin_only ? incounter_policy::coin_only : incounter_policy::dynamic;
    spdag::detail::incounter_rules rules(make_policy(1.0 / each.threshold), processors);
    if (!each.is_capped) rules.max_nodes = SIZE_MAX;
    const std::uint32_t leaves = each.leaves_each * processors;
    const simulated_costs costs = simulate_fanin(rules, processors, leaves, seed);
    file.row(std::string(each.is_coin_only ? "coin-only" : "dynamic"), processors, each.threshold, leaves,
             each.is_capped ? 1 : 0, seed, costs.operations, costs.stalls, costs.retry_stalls, costs.nodes);
  }
}

}  // namespace

void run_simulated(const request& asked, const session& how) {
  const bool is_quick = asked.scale == &sizes::quick;
  const std::uint32_t leaves_each = is_quick ? 256 : 2048;
  simulate_policies(leaves_each, asked.seed, how.directory / "stalls.csv");
  simulate_causes(is_quick ? 128 : 1024, leaves_each, asked.seed, how.directory / "stall_causes.csv");
}

}  // namespace bench
