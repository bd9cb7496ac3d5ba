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

void fork_join(int count, const indexed_task& task);
void finish(int count, const indexed_task& task);
void dag(int count, const indexed_task& task);
void parallel_for(int count, const indexed_task& task);
void parallel_for_step(int count, const indexed_task& task);
void parallel_for_blocks(int count, const indexed_task& task);
void parallel_reduce(int count, const indexed_task& task);
void parallel_fold(int count, const indexed_task& task);
void graph(int count, const indexed_task& task);
void dataflow(int count, const indexed_task& task);

template <spdag::task_order Order>
void execute_tasks(int count, const indexed_task& task);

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

}  // namespace through

struct construct {
  const char* name;
  void (*run_tasks)(int count, const indexed_task& task);
};

inline constexpr std::array<construct, 12> constructs{{
    {"fork_join", through::fork_join},
    {"finish", through::finish},
    {"dag", through::dag},
    {"parallel_for", through::parallel_for},
    {"parallel_for_step", through::parallel_for_step},
    {"parallel_for_blocks", through::parallel_for_blocks},
    {"parallel_reduce", through::parallel_reduce},
    {"parallel_fold", through::parallel_fold},
    {"graph", through::graph},
    {"dataflow", through::dataflow},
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
