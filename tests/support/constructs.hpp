// Every construct behind one signature, so that a guarantee is written once and tested on all of them.
//
//   SPDAG_CONSTRUCT_SUITE(exceptions, support::worker_counts);
//   SPDAG_TEST(exceptions, arrive) { test.run_tasks(10, [](int i) { ... }); }
#pragma once

#include <functional>
#include <ostream>
#include <spdag/spdag.hpp>
#include <string>
#include <utility>
#include <vector>

#include "support/counted.hpp"
#include "support/fixture.hpp"

namespace support {

using indexed_task = std::function<void(int)>;

/// Each of these calls `task(0)` to `task(count - 1)` in parallel, from callables that hold a `counted`. `count` > 0.
namespace through {

inline void fork_join_range(int first, int last, const indexed_task& task) {
  if (last - first == 1) return task(first);
  const int middle = first + (last - first) / 2;
  spdag::fork_join([&, held = counted()] { fork_join_range(first, middle, task); },
                   [&, held = counted()] { fork_join_range(middle, last, task); });
}

inline void fork_join(int count, const indexed_task& task) { fork_join_range(0, count, task); }

inline void finish(int count, const indexed_task& task) {
  spdag::finish([&] {
    for (int i = 0; i < count; ++i) spdag::async([&task, i, held = counted()] { task(i); });
  });
}

struct dag_range {
  void operator()(spdag::dag::vertex& self) const {
    if (last - first == 1) return task(first);
    const int middle = first + (last - first) / 2;
    self.spawn(dag_range{first, middle, task}, dag_range{middle, last, task});
  }

  int first;
  int last;
  const indexed_task& task;
  counted held{};
};

inline void dag(int count, const indexed_task& task) { spdag::dag::run(dag_range{0, count, task}); }

inline void parallel_for(int count, const indexed_task& task) {
  spdag::parallel_for(0, count, [&, held = counted()](int i) { task(i); });
}

inline void parallel_for_step(int count, const indexed_task& task) {
  spdag::parallel_for(0L, -3L * count, -3L, [&, held = counted()](long i) { task(static_cast<int>(i / -3)); });
}

inline void parallel_for_blocks(int count, const indexed_task& task) {
  spdag::parallel_for_blocks(0, count, [&, held = counted()](int first, int last) {
    for (int i = first; i < last; ++i) task(i);
  });
}

inline void parallel_reduce(int count, const indexed_task& task) {
  const auto map = [&, held = counted()](int i) {
    task(i);
    return 1;
  };
  EXPECT_EQ(spdag::parallel_reduce(0, count, 0, map, std::plus<>()), count);
}

inline void parallel_fold(int count, const indexed_task& task) {
  const auto add = [&, held = counted()](int& total, int i) {
    task(i);
    ++total;
  };
  EXPECT_EQ(
      spdag::parallel_fold(0, count, [] { return 0; }, add, [](int& total, int&& more) { total += more; }), count);
}

inline void graph(int count, const indexed_task& task) {
  spdag::graph g;
  const spdag::graph::node first = g.add([] {});
  for (int i = 0; i < count; ++i) g.add([&task, i, held = counted()] { task(i); }).succeed(first);
  g.run();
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

}  // namespace through

struct construct {
  const char* name;
  void (*run_tasks)(int count, const indexed_task& task);
};

inline constexpr std::array<construct, 11> constructs{{
    {"fork_join", through::fork_join},
    {"finish", through::finish},
    {"dag", through::dag},
    {"parallel_for", through::parallel_for},
    {"parallel_for_step", through::parallel_for_step},
    {"parallel_for_blocks", through::parallel_for_blocks},
    {"parallel_reduce", through::parallel_reduce},
    {"parallel_fold", through::parallel_fold},
    {"graph", through::graph},
    {"execute_tasks_newest_first", through::execute_tasks<spdag::task_order::newest_first>},
    {"execute_tasks_oldest_first", through::execute_tasks<spdag::task_order::oldest_first>},
}};

struct construct_case {
  construct subject;
  unsigned workers;

  friend unsigned workers_of(const construct_case& self) { return self.workers; }
  friend std::ostream& operator<<(std::ostream& out, const construct_case& self) {
    return out << self.subject.name << '_' << self.workers;
  }
};

template <class Counts>
std::vector<construct_case> construct_cases(const Counts& counts) {
  std::vector<construct_case> cases;
  for (const construct& subject : constructs) {
    for (const unsigned workers : counts) cases.push_back({subject, workers});
  }
  return cases;
}

class construct_fixture : public scheduler_fixture<construct_case> {
 public:
  static void run_tasks(int count, const indexed_task& task) { GetParam().subject.run_tasks(count, task); }

  /// As many tasks as there are workers.
  void run_one_task_per_worker(const indexed_task& task) const { run_tasks(static_cast<int>(workers()), task); }
};

}  // namespace support

#define SPDAG_CONSTRUCT_SUITE(suite, counts)                                                 \
  class suite : public support::construct_fixture {};                                        \
  INSTANTIATE_TEST_SUITE_P(each, suite, testing::ValuesIn(support::construct_cases(counts)), \
                           testing::PrintToStringParamName())
