// These instantiate most of the library's templates, so they are compiled once for all the executables of tests.
#include "support/constructs.hpp"

namespace support::through {
namespace {

void fork_join_range(int first, int last, const indexed_task& task) {
  if (last - first == 1) return task(first);
  const int middle = first + (last - first) / 2;
  spdag::fork_join([&, held = counted()] { fork_join_range(first, middle, task); },
                   [&, held = counted()] { fork_join_range(middle, last, task); });
}

}  // namespace

void fork_join(int count, const indexed_task& task) { fork_join_range(0, count, task); }

void finish(int count, const indexed_task& task) {
  spdag::finish([&] {
    for (int i = 0; i < count; ++i) spdag::async([&task, i, held = counted()] { task(i); });
  });
}

void dag(int count, const indexed_task& task) { spdag::dag::run(dag_range{0, count, task}); }

void parallel_for(int count, const indexed_task& task) {
  spdag::parallel_for(0, count, [&, held = counted()](int i) { task(i); });
}

void parallel_for_step(int count, const indexed_task& task) {
  spdag::parallel_for(0L, -3L * count, -3L, [&, held = counted()](long i) { task(static_cast<int>(i / -3)); });
}

void parallel_for_blocks(int count, const indexed_task& task) {
  spdag::parallel_for_blocks(0, count, [&, held = counted()](int first, int last) {
    for (int i = first; i < last; ++i) task(i);
  });
}

void parallel_reduce(int count, const indexed_task& task) {
  const auto map = [&, held = counted()](int i) {
    task(i);
    return 1;
  };
  EXPECT_EQ(spdag::parallel_reduce(0, count, 0, map, std::plus<>()), count);
}

void parallel_fold(int count, const indexed_task& task) {
  const auto add = [&, held = counted()](int& total, int i) {
    task(i);
    ++total;
  };
  EXPECT_EQ(
      spdag::parallel_fold(0, count, [] { return 0; }, add, [](int& total, int&& more) { total += more; }), count);
}

void graph(int count, const indexed_task& task) {
  spdag::graph g;
  const spdag::graph::node first = g.add([] {});
  for (int i = 0; i < count; ++i) g.add([&task, i, held = counted()] { task(i); }).succeed(first);
  g.run();
}

void dataflow(int count, const indexed_task& task) {
  spdag::dataflow([&](spdag::task_flow& flow) {
    flow.add(spdag::writes(count), [] {});
    for (int i = 0; i < count; ++i) flow.add(spdag::reads(count), [&task, i, held = counted()] { task(i); });
  });
}

template <spdag::task_order Order>
void execute_tasks(int count, const indexed_task& task) {
  struct range {
    int first;
    int last;
    counted held{};
  };
  const auto split = [&, held = counted()](spdag::task_pool<range>& pool, range own) {
    while (own.last - own.first > 1) {
      const int middle = own.first + (own.last - own.first) / 2;
      pool.enq(range{middle, std::exchange(own.last, middle)});
    }
    task(own.first);
  };
  spdag::execute_tasks(split, range{0, count}, Order);
}

template void execute_tasks<spdag::task_order::newest_first>(int, const indexed_task&);
template void execute_tasks<spdag::task_order::oldest_first>(int, const indexed_task&);

}  // namespace support::through
