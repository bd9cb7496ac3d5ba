// Programs with races, and what the reports must say.
#include <cstring>
#include <mutex>
#include <shared_mutex>
#include <spdag/coro.hpp>
#include <thread>

#include "check/verdict.hpp"

namespace checked {
namespace {

#define HERE "[^\n]*racy_test.cpp:[0-9]+"

[[gnu::noinline]] void store_value() { value = 1; }

RACY(report_has_variable_frames_construct_and_count,
     "^spdag::check: race on 0x[0-9a-f]+, in the variable checked::value\n"
     "  A write:\n" HERE " in [a-z:]*store_value\n(" HERE
     "[^\n]*\n)+"
     "  A read:\n(" HERE
     "[^\n]*\n)+"
     "  They are parallel in fork_join, at " HERE "\nspdag::check: 1 race\n$") {
  spdag::fork_join([] { store_value(); }, [] { other = value; });
}

RACY(report_has_allocation_and_iterations,
     "at byte 70000 of a block of 100000 from " HERE ".*iteration 69990:.*iteration 69991:.*in parallel_for") {
  std::string text(99'999, ' ');
  spdag::parallel_for(-10, 99'000, [&](int i) { text.begin()[i == 69'991 ? i + 9 : i + 10] = 'x'; });
}

RACY(report_has_node_names, "by \"left\":.*by \"right\":.*in graph::run") {
  spdag::graph g;
  g.add("left", [] { ++value; }).precede(g.add("middle", [] {}));
  g.add("right", [] { ++value; });
  g.run();
}

RACY(report_has_dataflow_names, "by \"fill\":.*by \"use\":.*dataflow") {
  spdag::dataflow([](spdag::task_flow& flow) {
    flow.add("use", spdag::writes(other), [] { other = value; });
    flow.add("fill", spdag::writes(value), [] { value = 1; });
  });
}

RACY(each_pair_of_lines_once, "spdag::check: 2 races\n$") {
  spdag::parallel_for(0, 1000, [](int i) {
    value = i;
    other = i;
  });
}

RACY(oldest_of_many_readers, "A read.*A write") {
  spdag::graph g;
  const auto first = g.add([] { require(value < 2); });
  const auto last = g.add([] { value = 1; });
  for (int i = 0; i < 3000; ++i) g.add([] { require(value < 2); }).precede(last);
  static_cast<void>(first);
  g.run();
}

RACY(blocks, "iteration 500:.*iteration 501:") {
  std::vector<int> cells(1000);
  spdag::parallel_for_blocks(0, 1000, [&](int lo, int hi) {
    for (int i = lo; i < hi; ++i) cells.begin()[i == 501 ? 500 : i] = i;
  });
}

RACY(map_of_a_reduction, "iteration 0:.*iteration 1:.*parallel_reduce") {
  spdag::parallel_reduce(0, 100'000, 0L, [](int i) { return i < 2 ? ++value : 0; }, std::plus<>());
}

RACY(local_variable, "in a local variable") {
  long sum = 0;
  spdag::parallel_for(0, 100, [&](int i) { sum += i; });
  value = sum;
}

RACY(string_append, HERE) {
  std::string text;
  text.reserve(100);
  spdag::parallel_for(0, 2, [&](int) { text.append("some words"); });
}

RACY(free_before_use, "A write.*A read") {
  long* volatile block = new long[100]();
  spdag::fork_join([&] { delete[] block; }, [&] { other = static_cast<volatile long*>(block)[50]; });
}

RACY(two_sorts, "of a block of 12") {
  std::vector<int> keys{3, 1, 2};
  const auto sort = [&] { spdag::parallel_sort(keys.begin(), keys.end(), [](int a, int b) { return a < b; }); };
  spdag::fork_join(sort, sort);
}

RACY(writes_under_a_shared_lock, "A write under a lock") {
  std::shared_mutex lock;
  spdag::parallel_for(0, 2, [&](int) {
    const std::shared_lock guard(lock);
    ++value;
  });
}

RACY(each_task_with_its_own_lock, "under a lock") {
  spdag::parallel_for(0, 2, [](int) {
    std::mutex own;
    const std::lock_guard guard(own);
    ++value;
  });
}

RACY(tasks_under_their_callers_lock, "under a lock") {
  spdag::mutex lock;
  const std::lock_guard guard(lock);
  spdag::fork_join([] { ++value; }, [] { ++value; });
}

RACY(relaxed_flag, "checked::value") {
  std::atomic<bool> ready{false};
  spdag::fork_join([&] { value = 1, ready.store(true, std::memory_order_relaxed); },
                   [&] { other = ready.load(std::memory_order_relaxed) ? value : 0; });
}

RACY(shared_data_beside_per_thread, "of a block") {
  errno = 0;
  std::vector<long> shared(1);
  spdag::per_thread<long*> cursor([&] { return shared.data(); });
  spdag::parallel_for(0, 2, [&](int) { ++*cursor.local(); });
}

RACY(future_and_its_maker, "submit") {
  spdag::future<void> pending = spdag::submit([] { value = 1; });
  value = 2;
  pending.get();
}

RACY(tasks_of_a_group, "task_group") {
  spdag::task_group group;
  for (int i = 0; i < 2; ++i) group.run([] { ++value; });
  group.wait();
}

RACY(blocking_calls, "checked::value") {
  spdag::parallel_for(0, 2, [](int) { spdag::blocking([] { ++value; }); });
}

RACY(inside_a_recording, "checked::value") {
  static_cast<void>(spdag::record([] { spdag::fork_join([] { ++value; }, [] { ++value; }); }));
}

RACY(on_another_thread_and_scheduler, "checked::value") {
  std::thread([] { spdag::scheduler(4).run([] { spdag::fork_join([] { ++value; }, [] { ++value; }); }); }).join();
}

RACY(rest_of_a_vertex, "checked::value") {
  spdag::dag::run([](auto& root) { root.chain([](auto& first) { first.signal(), ++value; }, [](auto&) { ++value; }); });
}

RACY(work_first, "checked::value") {
  spdag::work_first::run([](auto& root) {
    spdag::work_first::frame own(root);
    own.spawn([](auto&) { ++value; });
    ++value;
  });
}

spdag::coro::task<void> count_once() {
  ++value;
  co_return;
}

spdag::coro::task<void> count_twice() {
  co_await spdag::coro::fork(count_once);
  co_await spdag::coro::call(count_once);
  co_await spdag::coro::join();
}

RACY(coroutines, "checked::value") { spdag::coro::run(count_twice); }

RACY(after_an_ignored_block, "checked::other") {
  spdag::parallel_for(0, 2, [](int) {
    {
      const spdag::check::ignore nothing;
    }
    ++other;
  });
}

void spin_on_a_sibling() {
  std::atomic<bool> ready{false};
  spdag::fork_join(
      [&] {
        while (!ready) std::this_thread::yield();
      },
      [&] { ready = true; });
}

TEST(unchecked, a_spin_ends_the_program_with_a_message) {
  setenv("SPDAG_CHECK_PATIENCE", "1", 1);
  expect_exit(spin_on_a_sibling, 67, "a task has been spinning on an atomic");
  setenv("SPDAG_CHECK_PATIENCE", "soon", 1);
  expect_exit([] {}, 67, "SPDAG_CHECK_PATIENCE must be a whole number");
  unsetenv("SPDAG_CHECK_PATIENCE");
}

}  // namespace
}  // namespace checked
