// Uses each construct with callables and data whose types are the same in every translation unit. So a unit that is
// built with exceptions and one that is built without them instantiate the same templates.
#pragma once

#include <algorithm>
#include <atomic>
#include <numeric>
#include <spdag/spdag.hpp>
#include <string>
#include <vector>

namespace every_construct {

inline std::atomic<long> calls{0};

inline void count() { ++calls; }
inline void count_index(int /*index*/) { ++calls; }
inline void count_block(int lo, int hi) { calls += hi - lo; }
inline long zero() { return 0; }
inline long widen(int i) { return i; }
inline long successor(long n) { return n + 1; }
inline void add_index(long& total, int i) { total += i; }
inline void add_total(long& total, long&& more) { total += more; }
inline bool is_less(int a, int b) { return a < b; }
inline bool is_odd(int n) { return n % 2 != 0; }
inline void count_tile(std::array<std::size_t, 2> /*lo*/, std::array<std::size_t, 2> /*hi*/) { ++calls; }
inline void count_vertex(spdag::dag::vertex& /*self*/) { ++calls; }
inline void count_strand(spdag::work_first::strand& /*self*/) { ++calls; }

inline std::optional<int> until_ten_calls() { return calls < 10 ? std::optional<int>(0) : std::nullopt; }

inline bool never() { return false; }

inline long leaves(spdag::task_pool<int>& pool, int depth) {
  if (depth == 0) return 1;
  pool.enq(depth - 1);
  pool.enq(depth - 1);
  return 0;
}

// Each unit has its own copy of what follows.
namespace {

constexpr int size = 200'000;
constexpr long sum = long{size} * (size - 1) / 2;

void start_asyncs() {
  for (int i = 0; i < 100; ++i) spdag::async(count);
}

void spawn_children(spdag::work_first::strand& root) {
  spdag::work_first::frame children(root);
  children.spawn(count_strand);
  children.sync();
}

bool tasks_run() {
  calls = 0;
  spdag::fork_join(count, count);
  spdag::fork_join(count, count, count);
  spdag::finish(start_asyncs);
  spdag::isolate(count);
  spdag::dag::run(count_vertex, spdag::dag::incounter_policy::fixed(2));
  spdag::work_first::run(spawn_children);
  spdag::graph nodes;
  nodes.add(count);
  nodes.run();
  spdag::graph outer;
  outer.add_condition("ask", never).precede(outer.add_while("loop", never, nodes), outer.add_graph("once", nodes));
  if (!outer.run_keeping_going().failed.empty()) return false;
  return calls == 109 && spdag::execute_tasks(leaves, 10) == 1024;
}

bool loops_run() {
  calls = 0;
  spdag::parallel_for(0, 10, count_index);
  spdag::parallel_for(0, size, 2, count_index);
  spdag::parallel_for_blocks(0, size, count_block);
  std::vector<int> ones(size, 1);
  spdag::parallel_for_each(ones, count_index);
  spdag::parallel_inclusive_scan(ones.begin(), ones.end(), ones.begin());
  return calls == 10 + size / 2 + 2 * size && ones.back() == size &&
         spdag::parallel_reduce(0, size, 0L, widen, std::plus<>()) == sum &&
         spdag::parallel_fold(0, size, zero, add_index, add_total) == sum;
}

bool searches_and_tiles_run() {
  calls = 0;
  const std::vector<int> numbers{2, 3, 4};
  std::vector<int> odd(1);
  spdag::parallel_copy_if(numbers.begin(), numbers.end(), odd.begin(), is_odd);
  spdag::parallel_for_each(numbers.begin(), numbers.end(), count_index);
  spdag::parallel_for_blocks(0, 100, 8, count_block);
  spdag::parallel_for_tiles({4, 4}, {2, 2}, count_tile);
  return calls == 107 && *spdag::parallel_find_if(numbers.begin(), numbers.end(), is_odd) == odd.front();
}

bool sorts_run() {
  std::vector<int> numbers(size);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<int>(i * 7919 % size);
  std::vector<int> compared = numbers, stable = numbers;
  spdag::parallel_sort(numbers.begin(), numbers.end());
  spdag::parallel_sort(compared.begin(), compared.end(), is_less);
  spdag::parallel_stable_sort(stable.begin(), stable.end());
  return std::is_sorted(numbers.begin(), numbers.end()) && compared == numbers && stable == numbers;
}

bool items_flow() {
  calls = 0;
  spdag::pipeline(1, until_ten_calls, spdag::stage::ordered(count_index));
  spdag::dataflow([](spdag::task_flow& flow) { flow.add("count", spdag::writes(calls), [] { ++calls; }); });
  return calls == 11;
}

bool values_arrive() {
  spdag::promise<long> reply, unset;
  std::vector<spdag::future<long>> parts;
  parts.push_back(reply.get_future());
  parts.push_back(spdag::submit(zero).then(successor));
  reply.set_value(7);
  spdag::wait_free_queue<long> queue(1);
  auto handle = queue.attach();
  handle.push(3);
  return spdag::when_all(std::move(parts)).get() == std::vector<long>{7, 1} && handle.try_pop() == 3;
}

bool waits_end() {
  spdag::channel<long> values(1);
  spdag::mutex lock;
  std::unique_lock guard(lock);
  return values.push(spdag::blocking(zero)) && values.pop() == 0 &&
         !spdag::condition_variable().wait_for(guard, std::chrono::seconds(0), zero);
}

bool futures_combine() {
  spdag::cancellation unused;
  const spdag::deadline limit(unused, std::chrono::hours(1));
  std::vector<spdag::future<void>> alarms(2);
  alarms[0] = spdag::after(std::chrono::hours(1));
  alarms[1] = spdag::after(std::chrono::hours(0));
  const spdag::shared_future<long> shared = spdag::submit(zero).share();
  auto both = spdag::when_all(shared.then(successor), spdag::when_any(std::move(alarms)));
  both.cancel_after(std::chrono::hours(1));
  both.wait_interruptibly();
  return both.get() == std::tuple<long, std::size_t>(shared.get() + 1, 1);
}

bool all_work() {
  return tasks_run() && loops_run() && searches_and_tiles_run() && sorts_run() && items_flow() && values_arrive() &&
         waits_end() && futures_combine();
}

}  // namespace
}  // namespace every_construct
