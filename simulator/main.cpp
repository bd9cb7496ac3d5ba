// Runs one workload and prints a row of CSV. Built twice: for virtual cores, and for real ones to check the model.
#include <CLI/CLI.hpp>
#include <iostream>

#include "simulator.hpp"
#include "workloads.hpp"

namespace {

using clock_type = std::chrono::steady_clock;

#ifdef SPDAG_SIMULATED
constexpr const char* machine_name = "simulated";
using simulator::counted;
#else
constexpr const char* machine_name = "real";
simulator::counters counted() noexcept { return {}; }
#endif

simulator::counters before;
clock_type::time_point began;

void measure(const std::string& name, const workloads::workload& subject, unsigned cores) {
  spdag::options options;
  options.workers = cores;
  options.spin = subject.spin;
  spdag::scheduler pool(options);
  subject.run(pool, true);
  workloads::start_measuring();
  const workloads::outcome did = subject.run(pool, false);
  const std::chrono::nanoseconds time = clock_type::now() - began;
  const simulator::counters after = counted();
  std::cout << machine_name << ',' << name << ',' << cores << ',' << time.count() << ',' << did.work.count() << ','
            << did.span.count() << ',' << did.operations << ',' << after.fences - before.fences << ','
            << after.wakes - before.wakes << ',' << after.transfers - before.transfers << ','
            << after.lines_lost - before.lines_lost << '\n';
}

}  // namespace

void workloads::start_measuring() noexcept {
  before = counted();
  began = clock_type::now();
}

void workloads::compute(nanoseconds length) noexcept {
#ifdef SPDAG_SIMULATED
  simulator::work(length);
#else
  for (const clock_type::time_point end = clock_type::now() + length; clock_type::now() < end;) {
  }
#endif
}

int main(int count, char** arguments) {
#ifdef SPDAG_SIMULATED
  simulator::fix_addresses(arguments);
#endif
  std::string name;
  unsigned cores = 2;
  bool is_quick = false, wants_header = false;
  simulator::settings settings;
  CLI::App app("Runs a workload whose tasks declare their work, and prints a row of CSV.");
  app.add_option("workload", name)->check(CLI::IsMember(workloads::all(true)));
  app.add_option("--cores", cores, "The number of workers")->check(CLI::Range(1, 256));
  app.add_option("--seed", settings.seed, "Chooses the simulated schedule");
  app.add_option("--lose-wake", settings.lost_wake, "Drops the wake-up with this number, to show the report of a hang");
  app.add_flag("--quick", is_quick, "Sizes that take seconds to simulate");
  app.add_flag("--header", wants_header, "Print the names of the columns first");
  CLI11_PARSE(app, count, arguments);
  if (wants_header)
    std::cout << "machine,workload,cores,ns,work_ns,span_ns,operations,fences,wakes,transfers,lines_lost\n";
  if (name.empty()) return wants_header ? EXIT_SUCCESS : app.exit(CLI::RequiredError("workload"));

  int status = EXIT_SUCCESS;
  const auto body = [&] {
    try {
      measure(name, workloads::all(is_quick).at(name), cores);
    } catch (const std::exception& error) {
      std::cerr << name << ": " << error.what() << '\n';
      status = EXIT_FAILURE;
    }
  };
#ifdef SPDAG_SIMULATED
  simulator::run(settings, body);
#else
  body();
#endif
  return status;
}
