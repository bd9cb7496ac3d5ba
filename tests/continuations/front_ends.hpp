// work_first and coro behind one signature, so that what they have in common is tested once.
#pragma once

#include <unistd.h>

#include <array>
#include <functional>
#include <ostream>
#include <spdag/coro.hpp>
#include <spdag/spdag.hpp>
#include <vector>

#include "support/constructs.hpp"
#include "support/errors.hpp"
#include "support/waiting.hpp"

namespace continuations {

namespace coro = spdag::coro;
namespace work_first = spdag::work_first;
using support::counted;
using support::failure;
using support::failure_of;
using support::indexed_task;
using work_first::strand;
using action = std::function<void()>;

/// Unlike std::this_thread::get_id, the compiler cannot keep this across a change of threads.
inline pid_t thread_now() { return gettid(); }

inline void nothing() {}

/// Forces a steal: a child blocks its thread in `hold` until its parent's continuation calls `release`.
class theft {
 public:
  void hold() { EXPECT_TRUE(released_.wait()) << "the continuation was not stolen"; }
  void release() { released_.arrive(); }

 private:
  support::rendezvous released_{1};
};

inline void spawn_range(strand& own, int first, int last, const indexed_task& task) {
  if (last - first == 1) return task(first);
  const int middle = first + (last - first) / 2;
  work_first::frame frame(own);
  frame.spawn([&, held = counted()](strand& child) { spawn_range(child, first, middle, task); });
  spawn_range(own, middle, last, task);
  frame.sync();
}

inline void work_first_tasks(int count, const indexed_task& task) {
  work_first::run([&](strand& root) { spawn_range(root, 0, count, task); });
}

inline void work_first_fork(const action& child, const action& rest, const action& after) {
  work_first::run([&](strand& root) {
    work_first::frame frame(root);
    frame.spawn([&, held = counted()](strand&) { child(); });
    rest();
    frame.sync();
    after();
  });
}

inline coro::task<> fork_range(int first, int last, const indexed_task& task) {
  const counted held;
  if (last - first == 1) co_return task(first);
  const int middle = first + (last - first) / 2;
  co_await coro::fork(fork_range, first, middle, task);
  co_await coro::call(fork_range, middle, last, task);
  co_await coro::join();
}

inline void coro_tasks(int count, const indexed_task& task) { coro::run(fork_range, 0, count, task); }

inline coro::task<> perform(const action& body) {
  const counted held;
  co_return body();
}

inline coro::task<> held_by(theft& steal) { co_return steal.hold(); }

inline coro::task<> fork_one(const action& child, const action& rest, const action& after) {
  const counted held;
  co_await coro::fork(perform, child);
  rest();
  co_await coro::join();
  after();
}

inline void coro_fork(const action& child, const action& rest, const action& after) {
  coro::run(fork_one, child, rest, after);
}

struct front_end {
  const char* name;
  /// Calls `task(0)` to `task(count - 1)` from a tree of forks.
  void (*run_tasks)(int count, const indexed_task& task);
  /// In one frame: forks `child`, calls `rest`, joins, and calls `after`.
  void (*fork)(const action& child, const action& rest, const action& after);
};

inline constexpr std::array<front_end, 2> front_ends{{
    {"work_first", work_first_tasks, work_first_fork},
    {"coro", coro_tasks, coro_fork},
}};

struct front_end_case {
  front_end subject;
  unsigned workers;

  friend unsigned workers_of(const front_end_case& self) { return self.workers; }
  friend std::ostream& operator<<(std::ostream& out, const front_end_case& self) {
    return out << self.subject.name << '_' << self.workers;
  }
};

template <class Counts>
std::vector<front_end_case> front_end_cases(const Counts& counts) {
  std::vector<front_end_case> cases;
  for (const front_end& subject : front_ends) {
    for (const unsigned workers : counts) cases.push_back({subject, workers});
  }
  return cases;
}

class front_end_fixture : public support::scheduler_fixture<front_end_case> {
 public:
  static void run_tasks(int count, const indexed_task& task) { GetParam().subject.run_tasks(count, task); }

  static void fork(const action& child, const action& rest, const action& after = nothing) {
    GetParam().subject.fork(child, rest, after);
  }

  /// The same, but `rest` is sure to be stolen.
  static void fork_stolen(const action& child, const action& rest, const action& after = nothing) {
    theft steal;
    fork([&] { steal.hold(), child(); }, [&] { steal.release(), rest(); }, after);
  }
};

inline constexpr std::array<unsigned, 1> one_worker{1};

/// Two workers have no one to spare, and eight have many.
inline constexpr std::array<unsigned, 2> with_thieves{2, 8};
inline constexpr std::array<unsigned, 3> any_workers{1, 2, 8};

}  // namespace continuations

#define SPDAG_FRONT_END_SUITE(suite, counts)                                                       \
  class suite : public continuations::front_end_fixture {};                                        \
  INSTANTIATE_TEST_SUITE_P(each, suite, testing::ValuesIn(continuations::front_end_cases(counts)), \
                           testing::PrintToStringParamName())
