// A graph with one long chain among many short nodes, with and without costs, beside oneTBB's flow graph with and
// without priorities. The chain takes as long as all the others together, so on two workers any delay to it shows.
#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>
#include <spdag/graph.hpp>
#include <spdag/scheduler.hpp>

#include "race.hpp"

namespace {

using std::chrono::nanoseconds;

constexpr unsigned workers = 2;
constexpr std::size_t links = 200;
constexpr nanoseconds link_time{100'000};

/// A node. Each has a cache line of its own, so that counting its calls costs the same in any order.
struct alignas(64) job {
  void operator()() {
    ++calls;
    if (time == nanoseconds::zero()) return;
    const auto end = std::chrono::steady_clock::now() + time;
    while (std::chrono::steady_clock::now() < end) {
    }
  }

  nanoseconds time;
  bool is_link;
  int calls = 0;
};

spdag::graph graph_of(std::vector<job>& jobs, bool has_costs) {
  spdag::graph made;
  spdag::graph::node last_link;
  for (job& each : jobs) {
    const spdag::graph::node added = made.add(std::ref(each));
    if (has_costs) added.set_cost(static_cast<double>(each.time.count()));
    if (!each.is_link) continue;
    if (last_link != spdag::graph::node()) last_link.precede(added);
    last_link = added;
  }
  return made;
}

/// oneTBB does not work out priorities from costs, so it is told outright that the chain comes first.
class flow_graph {
 public:
  flow_graph(std::vector<job>& jobs, bool has_priorities) {
    tbb::flow::sender<message>* last_link = &start_;
    for (job& each : jobs) {
      const tbb::flow::node_priority_t priority = has_priorities && each.is_link ? 1 : tbb::flow::no_priority;
      auto& added = nodes_.emplace_back(whole_, [&each](message) { each(); }, priority);
      tbb::flow::make_edge(each.is_link ? *last_link : start_, added);
      if (each.is_link) last_link = &added;
    }
  }

  void run() {
    start_.try_put({});
    whole_.wait_for_all();
  }

 private:
  using message = tbb::flow::continue_msg;

  tbb::flow::graph whole_;
  tbb::flow::broadcast_node<message> start_{whole_};
  std::deque<tbb::flow::continue_node<message>> nodes_;
};

/// Seconds with costs and without, for oneTBB with priorities and without, and for the chain and the rest in a loop.
std::vector<double> race_on(std::vector<job> jobs) {
  spdag::scheduler scheduler(workers);
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, workers);
  tbb::task_arena arena(workers);
  spdag::graph costed = graph_of(jobs, true), plain = graph_of(jobs, false);
  // A flow graph runs in the arena that it was made in.
  const auto prioritised = arena.execute([&] { return std::make_unique<flow_graph>(jobs, true); });
  const auto flow = arena.execute([&] { return std::make_unique<flow_graph>(jobs, false); });
  const auto loop = [&](bool is_link) {
    for (job& each : jobs) {
      if (each.is_link == is_link) each();
    }
  };
  constexpr int rounds = 15;
  std::vector<double> seconds =
      bench::race({[&] { scheduler.run([&] { costed.run(); }); }, [&] { scheduler.run([&] { plain.run(); }); },
                   [&] { arena.execute([&] { prioritised->run(); }); }, [&] { arena.execute([&] { flow->run(); }); },
                   [&] { loop(true); }, [&] { loop(false); }},
                  rounds);
  if (std::any_of(jobs.begin(), jobs.end(), [](const job& each) { return each.calls != 5 * (rounds + 1); })) {
    static_cast<void>(std::fputs("graph_costs: a node did not run once in each run\n", stderr));
    std::abort();
  }
  return seconds;
}

/// `place` is the fraction of the short nodes that are added before the chain.
void compare(nanoseconds short_time, const char* place_name, double place) {
  std::vector<job> jobs(links * static_cast<std::size_t>(link_time / short_time), {short_time, false});
  const auto before = static_cast<std::ptrdiff_t>(place * static_cast<double>(jobs.size()));
  jobs.insert(jobs.begin() + before, links, {link_time, true});
  const std::vector<double> seconds = race_on(std::move(jobs));
  const double span = seconds[4], work = span + seconds[5], bound = std::max(span, work / workers);
  std::printf("| %g µs | %s | %.1f | %.2f | %.2f | %.2f | %.2f | %.2f |\n",
              static_cast<double>(short_time.count()) / 1e3, place_name, bound * 1e3, seconds[0] / bound,
              seconds[1] / bound, seconds[2] / bound, seconds[3] / bound, work / bound);
}

}  // namespace

int main() {
  std::puts(
      "| Short nodes | Chain added | Bound, ms | With costs | Without | oneTBB with priorities | Without | Serial |");
  std::puts("|---|---|---|---|---|---|---|---|");
  for (const nanoseconds short_time : {nanoseconds(10'000), nanoseconds(1'000)}) {
    compare(short_time, "First", 0);
    compare(short_time, "Midway", 0.5);
    compare(short_time, "Last", 1);
  }
  constexpr std::size_t empty_nodes = 100'000;
  const std::vector<double> seconds = race_on(std::vector<job>(empty_nodes, {nanoseconds::zero(), false}));
  const double scale = 1e9 / empty_nodes;
  std::printf("\nAn empty node: %.1f ns with costs, %.1f without, %.1f in oneTBB and %.1f in a loop.\n",
              seconds[0] * scale, seconds[1] * scale, seconds[3] * scale, seconds[5] * scale);
}
