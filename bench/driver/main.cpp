// The benchmark driver's command line.
#include <CLI/CLI.hpp>
#include <set>
#include <thread>

#include "driver/session.hpp"

namespace bench {
namespace {

constexpr int some_runs_failed = 1, could_not_run = 2;

/// Powers of two, and then every core.
std::vector<unsigned> usual_worker_counts() {
  const unsigned cores = std::max(std::thread::hardware_concurrency(), 1U);
  std::vector<unsigned> counts;
  for (unsigned count = 1; count < cores; count *= 2) counts.push_back(count);
  counts.push_back(cores);
  return counts;
}

void list_workloads() {
  std::map<std::string, std::string> lines;
  for (const entry& each : catalogue()) {
    const sizes& size = each.workload.size;
    lines
        .try_emplace(each.workload.name,
                     std::string(each.workload.size_is) + ": quick " + std::to_string(size.quick) + ", default " +
                         std::to_string(size.standard) + ", tenfold " + std::to_string(size.tenfold) + ", paper " +
                         std::to_string(size.paper) +
                         (each.workload.cutoff != 0 ? "; cut-off " + std::to_string(each.workload.cutoff) : "") +
                         "\n   ")
        .first->second += ' ' + each.runtime.name;
  }
  for (const auto& [name, line] : lines) std::cout << name << ", " << line << '\n';
}

void add_filters(CLI::App& app, request& asked) {
  std::set<std::string> workloads, runtimes;
  for (const entry& each : catalogue()) {
    workloads.insert(each.workload.name);
    runtimes.insert(each.runtime.name);
  }
  app.add_option("--studies", asked.studies, "Only these studies")->delimiter(',')->check(CLI::IsMember(study_names()));
  app.add_option("--workloads", asked.workloads, "Only these workloads")
      ->delimiter(',')
      ->check(CLI::IsMember(workloads));
  app.add_option("--runtimes", asked.runtimes, "Only these runtimes")->delimiter(',')->check(CLI::IsMember(runtimes));
  app.add_option("--workers", asked.workers, "Numbers of workers; by default powers of two up to every core")
      ->delimiter(',')
      ->check(CLI::Range(1, 4096));
}

int drive(int argc, char** argv) {
  const std::map<std::string, std::uint64_t sizes::*> scales{
      {"quick", &sizes::quick}, {"default", &sizes::standard}, {"tenfold", &sizes::tenfold}, {"paper", &sizes::paper}};
  request asked;
  session how;
  std::string scale = "default";
  bool lists = false, is_published = false;

  CLI::App app(
      "Times spdag and its rivals, each run in a process of its own, and checks every result. Lists take commas.");
  app.add_option("--out", how.directory, "The directory for the results, which replace any that are there")
      ->capture_default_str();
  auto* scale_option = app.add_option("--scale", scale, "Which of each workload's sizes")
                           ->check(CLI::IsMember(scales))
                           ->capture_default_str();
  app.add_flag_callback("--quick", [&] { scale = "quick"; }, "The same as --scale quick")->excludes(scale_option);
  add_filters(app, asked);
  app.add_option("--size", asked.size, "This size instead, in the workload's own unit")->needs("--workloads");
  app.add_option("--cutoff", asked.cutoff, "This many levels fork in the tuned study, instead of the workload's own")
      ->check(CLI::Range(1, 10'000));
  app.add_flag("--published", is_published, "Only the runs behind docs/reference/performance.md")
      ->excludes("--studies", "--workloads", "--runtimes");
  app.add_option("--seed", asked.seed, "For the inputs")->capture_default_str();
  app.add_option("--rounds", how.rounds, "Runs of each")->check(CLI::Range(1, 10'000))->capture_default_str();
  app.add_option("--timeout", how.time_limit, "Seconds for one run")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  app.add_option("--slow", how.slow, "Do not repeat a run that takes more than this many seconds")
      ->check(CLI::Range(0.0, 1e6));
  app.add_option("--minutes", how.minutes, "After the first round, begin none that would end later than this")
      ->check(CLI::Range(0.0, 1e6));
  app.add_flag("--in-process", how.in_process,
               "Start no process, for a profiler. The filters must leave one thing to run");
  app.add_flag("--list", lists, "Show each workload's sizes and runtimes");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : could_not_run;
  }
  if (lists) {
    list_workloads();
    return 0;
  }

  asked.scale = scales.at(scale);
  if (asked.workers.empty()) asked.workers = usual_worker_counts();
  const std::set<unsigned> distinct(asked.workers.begin(), asked.workers.end());
  asked.workers.assign(distinct.begin(), distinct.end());
  const std::vector<trial> plan = is_published ? make_published_plan(asked) : make_plan(asked);
  const bool is_filtered = !asked.workloads.empty() || !asked.runtimes.empty();
  const bool simulates = asked.studies.empty() ? !is_filtered : passes(asked.studies, simulated_study);
  if (plan.empty() && !simulates)
    throw std::invalid_argument("nothing passes all the filters; --list shows what there is");
  if (how.in_process && plan.size() != 1)
    throw std::invalid_argument("--in-process needs filters that leave one thing to run, not " +
                                std::to_string(plan.size()));

  std::filesystem::create_directories(how.directory);
  const bool is_right = plan.empty() || run_timed(plan, how);
  if (simulates) run_simulated(asked, how);
  if (is_right) return 0;
  std::cerr << "spdag_bench: some runs failed; the table says which\n";
  return some_runs_failed;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::drive(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "spdag_bench: " << error.what() << '\n';
    return bench::could_not_run;
  }
}
