#include "workloads.hpp"

#include <mutex>
#include <stdexcept>
#include <thread>

#include "support/uts_tree.hpp"

namespace workloads {
namespace {

using namespace std::chrono_literals;
using example::uts_tree;
using spdag::scheduler;

// About what one node of a tree search takes on a real core, most of it for SHA-1.
constexpr nanoseconds node_time = 100ns;

void expect(bool is_right) {
  if (!is_right) throw std::runtime_error("the result is wrong");
}

outcome of(long tasks, long depth, nanoseconds each) {
  return {tasks * each, depth * each, static_cast<std::uint64_t>(tasks)};
}

long fib(int n, nanoseconds each) {
  if (each > 0ns) compute(each);
  if (n < 2) return n;
  const auto [a, b] = spdag::fork_join([=] { return fib(n - 1, each); }, [=] { return fib(n - 2, each); });
  return a + b;
}

long serial_fib(int n) {
  long now = 0;
  for (long next = 1; n > 0; --n) now = std::exchange(next, now + next);
  return now;
}

workload fib_of(int size, nanoseconds each) {
  return {[=](scheduler& pool, bool is_warm_up) {
    const int n = is_warm_up ? 20 : size;
    expect(pool.run([=] { return fib(n, each); }) == serial_fib(n));
    return of(2 * serial_fib(n + 1) - 1, n, each);
  }};
}

struct subtree {
  long nodes = 0;
  int depth = 0;
};

subtree search(const uts_tree& tree, const uts_tree::node& parent) {
  compute(node_time);
  const subtree below = spdag::parallel_reduce(
      0, tree.children(parent), subtree{}, [&](int i) { return search(tree, uts_tree::child(parent, i)); },
      [](subtree a, subtree b) { return subtree{a.nodes + b.nodes, std::max(a.depth, b.depth)}; });
  return {below.nodes + 1, below.depth + 1};
}

workload search_of(uts_tree whole) {
  return {[=](scheduler& pool, bool is_warm_up) {
    const uts_tree tree = is_warm_up ? uts_tree::geometric(6, 19, 0) : whole;
    const subtree found = pool.run([&] { return search(tree, tree.root()); });
    expect(is_warm_up || found.nodes == tree.published_nodes);
    return of(found.nodes, found.depth, node_time);
  }};
}

workload task_pool_of(int size) {
  return {[=](scheduler& pool, bool is_warm_up) {
    const int depth = is_warm_up ? 12 : size;
    const auto visit = [](spdag::task_pool<int>& tasks, int left) {
      compute(node_time);
      for (int child = 0; left > 0 && child < 2; ++child) tasks.enq(left - 1);
      return 1L;
    };
    const long tasks = pool.run([&] { return spdag::execute_tasks(visit, depth); });
    expect(tasks == (2L << depth) - 1);
    return of(tasks, depth + 1, node_time);
  }};
}

void fan_out(spdag::dag::vertex& self, int left, spdag::per_thread<long>& visits) {
  compute(node_time);
  if (left == 0) return void(++visits.local());
  const auto half = [left, &visits](spdag::dag::vertex& next) { fan_out(next, left - 1, visits); };
  self.spawn(half, half);
}

workload fan_in_of(int size) {
  return {[=](scheduler& pool, bool is_warm_up) {
    const int depth = is_warm_up ? 12 : size;
    spdag::per_thread<long> visits;
    pool.run([&] { spdag::dag::run([&](spdag::dag::vertex& root) { fan_out(root, depth, visits); }); });
    long leaves = 0;
    for (const long each : visits) leaves += each;
    expect(leaves == 1L << depth);
    return of(2 * leaves - 1, depth + 1, node_time);
  }};
}

/// Repeats an operation in one job, or else from outside the scheduler. `one` says what a single round does.
workload repeat(long rounds, bool in_a_job, const std::function<outcome(scheduler&)>& one) {
  return {[=](scheduler& pool, bool is_warm_up) {
    outcome total{{}, {}, 0};
    const auto all_rounds = [&] {
      for (long round = 0; round < (is_warm_up ? std::min(rounds, 5L) : rounds); ++round) {
        const outcome did = one(pool);
        total = {total.work + did.work, total.span + did.span, total.operations + did.operations};
      }
    };
    in_a_job ? pool.run(all_rounds) : all_rounds();
    return total;
  }};
}

outcome loop(long pieces, nanoseconds each) {
  spdag::parallel_for(0L, pieces, [=](long) { compute(each); });
  return {pieces * each, each};
}

outcome coarse_tasks(scheduler& pool) {
  const long tasks = 8L * pool.workers();
  spdag::finish([=] {
    for (long i = 0; i < tasks; ++i) spdag::async([] { compute(1ms); });
  });
  return of(tasks, 1, 1ms);
}

/// All the workers are busy until just before it.
outcome serial_job(scheduler& pool) {
  loop(pool.workers(), 100us);
  compute(1ms);
  start_measuring();
  compute(20ms);
  return of(1, 1, 20ms);
}

outcome contended_lock(scheduler& /*pool*/) {
  constexpr long sections = 1024;
  spdag::mutex lock;
  long entered = 0;
  spdag::parallel_for(0L, sections, [&](long) {
    const std::lock_guard guard(lock);
    ++entered;
    compute(20us);
  });
  expect(entered == sections);
  return of(sections, sections, 20us);
}

outcome short_jobs(scheduler& pool, const std::function<void()>& each) {
  const long count = 16L * pool.workers();
  spdag::parallel_for(0L, count, [&](long) {
    compute(20us);
    each();
  });
  return of(count, 1, 20us);
}

}  // namespace

std::map<std::string, workload> all(bool is_quick) {
  const long rounds = is_quick ? 10 : 50;
  workload sleepy = repeat(200, false, [](scheduler& pool) { return pool.submit([] {}).get(), outcome{}; });
  sleepy.spin = 0us;
  return {
      {"fib", fib_of(is_quick ? 32 : 38, 20ns)},
      {"uts_geometric", search_of(is_quick ? uts_tree::t1() : uts_tree::t1l())},
      {"uts_binomial", search_of(is_quick ? uts_tree::t3() : uts_tree::t3l())},
      {"execute_tasks", task_pool_of(is_quick ? 21 : 25)},
      {"fan_in", fan_in_of(is_quick ? 20 : 25)},
      {"loop", repeat(rounds, true, [](scheduler&) { return loop(256, 50us); })},
      {"coarse", repeat(2, true, coarse_tasks)},
      {"serial", repeat(1, true, serial_job)},
      {"unlock", repeat(1, true, contended_lock)},
      // Each of these does one operation from every worker at once, between pieces of work.
      {"then",
       repeat(2, true, [](scheduler& pool) { return short_jobs(pool, [] { spdag::submit([] {}).then([] {}); }); })},
      {"timer",
       repeat(2, true,
              [](scheduler& pool) { return short_jobs(pool, [] { expect(spdag::submit([] {}).wait_for(10s)); }); })},
      {"cancel", repeat(2, true,
                        [](scheduler& pool) {
                          return short_jobs(pool, [] {
                            spdag::cancellation source;
                            expect(spdag::cancellable(source, [&] { source.request(); }));
                            spdag::submit([] {}).cancel();
                          });
                        })},
      {"small_pool", repeat(rounds, true,
                            [](scheduler& pool) {
                              const auto visit = [](spdag::task_pool<unsigned>& tasks, unsigned count) {
                                for (; count > 1; count -= count / 2) tasks.enq(count / 2);
                                compute(200us);
                              };
                              spdag::execute_tasks(visit, pool.workers());
                              return outcome{pool.workers() * 200us, 200us};
                            })},
      // These are mostly the runtime's own costs, so they test the model against real cores.
      {"bare_fib", fib_of(30, 0ns)},
      {"two_pieces", repeat(2000, true, [](scheduler&) { return loop(2, 20us); })},
      {"round_trip", repeat(2000, false, [](scheduler& pool) { return pool.submit([] {}).get(), outcome{}; })},
      {"sleepy_round_trip", sleepy},
  };
}

}  // namespace workloads
