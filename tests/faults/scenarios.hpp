// One small use of each construct. A scenario calls `visit(0)` to `visit(count - 1)` once each, or throws.
//
// An exception may come at any point, so a job that may be left behind refers to nothing but `visit`.
#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <ostream>
#include <spdag/coro.hpp>
#include <spdag/spdag.hpp>
#include <utility>
#include <vector>

#include "support/constructs.hpp"
#include "support/counted.hpp"
#include "support/errors.hpp"

namespace faults {
namespace uses {

using spdag::dag::vertex;
using support::counted;
using support::indexed_task;
namespace through = support::through;

/// Too large for a std::function's own buffer, so that each copy of one allocates.
inline std::function<void()> job_of(int count, const indexed_task& visit) {
  return [count, &visit, held = counted()] { through::fork_join(count, visit); };
}

inline std::function<void()> one_visit(int i, const indexed_task& visit) {
  return [i, &visit, held = counted()] { visit(i); };
}

/// Uses more than one stack.
inline void deep_recursion(int count, const indexed_task& visit) {
  if (count == 0) return;
  std::array<volatile char, 200'000> frame;
  frame.front() = 1;
  spdag::fork_join([&] { deep_recursion(count - 1, visit); }, [&] { visit(count - frame.front()); });
}

/// More bytes of asyncs than a worker lets pile up.
inline void large_asyncs(int count, const indexed_task& visit) {
  spdag::finish([&] {
    for (int i = 0; i < count; ++i) {
      spdag::async([&visit, load = std::array<int, 3000>{i}, held = counted()] { visit(load.front()); });
    }
  });
}

/// Items yield, so that others pass them and wait at the later stages.
inline void pipeline(int count, const indexed_task& visit) {
  using job = std::function<void()>;
  int next = 0;
  spdag::pipeline(
      4, [&] { return next < count ? std::optional<job>(one_visit(next++, visit)) : std::nullopt; },
      spdag::stage::parallel([](const job& item) { return spdag::yield(), item; }),
      spdag::stage::serial([](const job& item) { return item; }),
      spdag::stage::ordered([](const job& item) { item(); }));
}

inline void nested_finishes(int count, const indexed_task& visit) {
  through::finish(2, [&](int half) { through::finish(count / 2, [&](int i) { visit(2 * i + half); }); });
}

inline void sorts_and_scan(int count, const indexed_task& visit) {
  std::vector<int> values(static_cast<std::size_t>(count) * 20);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % 20 == 0 ? 1 : 0;
  spdag::parallel_stable_sort(values.begin(), values.end());
  spdag::parallel_sort(values.begin(), values.end(), std::greater<>());
  spdag::parallel_exclusive_scan(values.begin(), values.end(), values.begin(), 0);
  std::for_each_n(values.begin(), count, visit);
}

/// The list makes the search and the last loop allocate, as the filter always does.
inline void search_filter_and_tiles(int count, const indexed_task& visit) {
  std::vector<int> values(static_cast<std::size_t>(count) * 2);
  spdag::parallel_for_tiles({count, 2}, {1, 1}, [&](auto lo, auto /*hi*/) {
    values[2 * lo[0] + lo[1]] = lo[1] == 0 ? static_cast<int>(lo[0]) : -1;
  });
  std::list<int> kept;
  spdag::parallel_copy_if(values.begin(), values.end(), std::back_inserter(kept), [](int n) { return n >= 0; });
  spdag::parallel_for_each(kept.begin(), spdag::parallel_find_if(kept.begin(), kept.end(), [](int n) { return n < 0; }),
                           visit);
}

inline void record(int count, const indexed_task& visit) {
  const std::array<void (*)(int, const indexed_task&), 4> kinds{
      through::finish, through::dag, through::graph, through::execute_tasks<spdag::task_order::newest_first>};
  spdag::record([&] {
    through::fork_join(
        4, [&](int kind) { kinds.at(static_cast<std::size_t>(kind))(count / 4, [&](int i) { visit(4 * i + kind); }); });
  });
}

inline void nested_graphs(int count, const indexed_task& visit) {
  spdag::graph inner, middle, whole;
  for (int i = 0; i < count; ++i) inner.add([&visit, i, held = support::counted()] { visit(i); }).set_cost(i);
  middle.add_while("once", [rounds = 0]() mutable { return rounds++ == 0; }, inner);
  const spdag::graph::node holder = whole.add_graph("middle", middle);
  whole.add_condition("ask", [] { return true; }).precede(holder);
  for (const auto& failure : whole.run_keeping_going({holder}).failed) std::rethrow_exception(failure.second);
}

inline void queue(int count, const indexed_task& visit) {
  spdag::wait_free_queue<int> numbers(1);
  auto handle = numbers.attach();
  for (int i = -2500; i < count; ++i) handle.push(i);
  while (const std::optional<int> next = handle.try_pop()) {
    if (*next >= 0) visit(*next);
  }
}

/// More tasks than a block of a queue holds.
inline void wide_pool(int count, const indexed_task& visit) {
  through::execute_tasks<spdag::task_order::oldest_first>(count * 400, [&](int i) {
    if (i % 400 == 0) visit(i / 400);
  });
}

inline void chains_under(spdag::dag::incounter_policy policy, int count, const indexed_task& visit) {
  const auto root = [&, held = counted()](vertex& self) {
    self.chain(through::dag_range{0, count / 2, visit}, through::dag_range{count / 2, count, visit});
  };
  spdag::dag::run(root, policy);
}

inline void growing_dag(int count, const indexed_task& visit) {
  chains_under(spdag::dag::incounter_policy::dynamic(1), count, visit);
}

inline void fixed_dag(int count, const indexed_task& visit) {
  chains_under(spdag::dag::incounter_policy::fixed(2), count, visit);
}

/// The job passes an exception on through the vertex, since dropping the vertex would hide the cause.
inline void moved_vertex(int count, const indexed_task& visit) {
  spdag::future<void> job;
  const auto root = [&](vertex& self) {
    job = spdag::submit([away = std::move(self), count, &visit]() mutable {
      try {
        through::dag_range{0, count, visit}(away);
      } catch (const std::bad_alloc&) {
        away.fail(std::current_exception());
      }
    });
  };
  spdag::dag::run(root);
  job.get();
}

inline void submit(int count, const indexed_task& visit) { spdag::submit(job_of(count, visit)).get(); }

inline void submit_dag(int count, const indexed_task& visit) {
  spdag::dag::submit(through::dag_range{0, count, visit}).get();
}

inline void then(int count, const indexed_task& visit) {
  spdag::submit(job_of(count - 2, visit))
      .then(one_visit(count - 2, visit))
      .then([last = one_visit(count - 1, visit)] { return spdag::submit(last); })
      .get();
}

inline void when_all(int count, const indexed_task& visit) {
  std::vector<spdag::future<int>> futures;
  futures.reserve(2);
  for (const int share : {1, count - 1}) futures.push_back(spdag::submit([share, held = counted()] { return share; }));
  const std::vector<int> shares = spdag::when_all(std::move(futures)).get();
  through::fork_join(shares.at(0) + shares.at(1), visit);
}

inline void cancelled_future(int count, const indexed_task& visit) {
  spdag::promise<void> never;
  spdag::future<void> last = never.get_future().then(one_visit(0, visit));
  last.cancel();
  try {
    last.get();
  } catch (const spdag::cancelled&) {
    through::fork_join(count, visit);
  }
}

inline void promise(int count, const indexed_task& visit) {
  spdag::promise<int> sent;
  spdag::fork_join([&] { through::fork_join(sent.get_future().get(), visit); }, [&] { sent.set_value(count); });
}

inline void broken_promise(int count, const indexed_task& visit) {
  spdag::future<int> orphan = spdag::promise<int>().get_future();
  try {
    orphan.get();
  } catch (const std::future_error&) {
    through::fork_join(count, visit);
  }
}

inline void timed_wait(int count, const indexed_task& visit) {
  spdag::promise<int> never;
  if (!never.get_future().wait_for(std::chrono::microseconds(100))) through::fork_join(count, visit);
}

inline void when_any(int count, const indexed_task& visit) {
  spdag::promise<int> never;
  std::vector<spdag::future<int>> futures(2);
  futures[0] = never.get_future();
  futures[1] = spdag::submit([count, held = counted()] { return count; });
  through::fork_join(spdag::when_any(std::move(futures)).get().second, visit);
}

inline void shared_future(int count, const indexed_task& visit) {
  const spdag::shared_future<void> shared = spdag::submit(job_of(count - 2, visit)).share();
  spdag::when_all(shared.then(one_visit(count - 2, visit)), shared.then(one_visit(count - 1, visit))).get();
}

inline void timers(int count, const indexed_task& visit) {
  constexpr std::chrono::microseconds soon{100};
  spdag::after(soon).get();
  spdag::future<void> late = spdag::after(std::chrono::hours(1));
  spdag::cancellation source;
  const spdag::deadline limit(source, soon);
  if (spdag::cancellable(source, [&] { late.wait_interruptibly(); })) return;
  late.cancel_after(soon);
  late.wait();
  through::fork_join(count, visit);
}

inline void event(int count, const indexed_task& visit) {
  spdag::event start;
  const auto waiter = [&](int i) {
    start.wait();
    visit(i);
  };
  spdag::fork_join([&] { through::fork_join(count, waiter); }, [&] { start.set(); });
}

/// The lock is held across a wait, so that even one worker contends for it.
template <class Lock>
void contend(Lock& lock, int count, const indexed_task& visit) {
  through::finish(count, [&](int i) {
    const std::lock_guard guard(lock);
    spdag::event turn;
    spdag::fork_join([&] { turn.wait(); }, [&] { turn.set(); });
    visit(i);
  });
}

inline void mutex(int count, const indexed_task& visit) {
  spdag::mutex lock;
  contend(lock, count, visit);
}

inline void semaphore(int count, const indexed_task& visit) {
  struct two_permits {
    void lock() { gate.acquire(); }
    void unlock() { gate.release(); }
    spdag::semaphore gate{2};
  } lock;
  contend(lock, count, visit);
}

/// Each side closes the channel on its way out, so that a failure does not leave the other waiting.
inline void channel(int count, const indexed_task& visit) {
  spdag::channel<std::array<int, 200>> values(2);
  through::fork_join(2, [&](int side) {
    const spdag::detail::scope_guard close([&] { values.close(); });
    if (side == 0) {
      while (const auto value = values.pop()) visit(value->front());
    } else {
      for (int i = 0; i < count; ++i) values.push({i});
    }
  });
}

inline void condition_variable(int count, const indexed_task& visit) {
  spdag::mutex lock;
  spdag::condition_variable never;
  through::fork_join(count, [&](int i) {
    std::unique_lock guard(lock);
    // A wait that threw without the mutex spoils the result.
    const spdag::detail::scope_guard check(
        [&] { guard.owns_lock() && !lock.try_lock() ? void() : (visit(i), visit(i)); });
    never.wait_for(guard, std::chrono::microseconds(100));
    visit(i);
  });
}

inline void timed_locks(int count, const indexed_task& visit) {
  spdag::mutex lock;
  spdag::semaphore none(0);
  const std::lock_guard guard(lock);
  const std::chrono::microseconds time(100);
  if (!lock.try_lock_for(time) && !none.try_acquire_for(time)) through::fork_join(count, visit);
}

inline void blocking(int count, const indexed_task& visit) {
  through::fork_join(2, [&](int half) {
    for (int i = half; i < count; i += 2) spdag::blocking(one_visit(i, visit));
  });
}

inline void cancellable(int count, const indexed_task& visit) {
  spdag::cancellation source;
  const bool completed = spdag::cancellable(source, [&] {
    through::finish(count, visit);
    source.request();
    through::finish(count, visit);
  });
  if (completed) visit(0);  // Spoils the result.
}

inline void failing_task(int count, const indexed_task& visit) {
  const auto fail_once = [](int i) {
    if (i == 3) throw support::failure{i};
  };
  if (support::failure_of([&] { through::dag(count, fail_once); }) == 3) through::fork_join(count, visit);
}

inline void spawn_visits(spdag::work_first::strand& own, int count, const indexed_task& visit) {
  if (count == 0) return;
  spdag::work_first::frame frame(own);
  frame.spawn([&, held = counted()](spdag::work_first::strand& child) { spawn_visits(child, count - 2, visit); });
  frame.spawn([last = one_visit(count - 1, visit)](spdag::work_first::strand&) { last(); });
  visit(count - 2);
  frame.sync();
}

/// The second half is recorded.
inline void work_first(int count, const indexed_task& visit) {
  const auto half_from = [&](int first) {
    const indexed_task shifted = [&](int i) { visit(first + i); };
    spdag::work_first::run([&](spdag::work_first::strand& root) { spawn_visits(root, count / 2, shifted); });
  };
  half_from(0);
  spdag::record([&] { half_from(count / 2); });
}

inline spdag::coro::task<void> fork_visits(int first, int last, const indexed_task* visit) {
  if (last - first == 1) {
    // The coroutine waits for a job, and then for a worker.
    const int number = co_await spdag::submit([first] { return first; });
    co_await spdag::coro::resume_on(0);
    co_return (*visit)(number);
  }
  co_await spdag::coro::fork(fork_visits, first, (first + last) / 2, visit);
  co_await spdag::coro::call(fork_visits, (first + last) / 2, last, visit);
  co_await spdag::coro::join();
}

/// The second half is recorded.
inline void coroutines(int count, const indexed_task& visit) {
  spdag::coro::run(fork_visits, 0, count / 2, &visit);
  spdag::record([&] { spdag::coro::run(fork_visits, count / 2, count, &visit); });
}

inline void waits_in_an_inner_scheduler(int count, const indexed_task& visit) {
  spdag::scheduler inner(1);
  inner.submit([&] { inner.run([&] { submit(count, visit); }); }).get();
}

/// The second half is added and awaited inside an isolate.
inline void task_group(int count, const indexed_task& visit) {
  spdag::task_group group;
  for (int i = 0; i < count / 2; ++i) group.run(one_visit(i, visit));
  group.wait();
  spdag::isolate([&] {
    spdag::task_group inner;
    for (int i = count / 2; i < count; ++i) inner.run(one_visit(i, visit));
    inner.wait();
  });
}

inline void isolate(int count, const indexed_task& visit) { spdag::isolate(job_of(count, visit)); }

inline void on_thread_stack(int count, const indexed_task& visit) { spdag::on_thread_stack(job_of(count, visit)); }

inline void inner_scheduler(int count, const indexed_task& visit) { spdag::scheduler(2).run(job_of(count, visit)); }

}  // namespace uses

struct scenario {
  const char* name;
  void (*run)(int count, const support::indexed_task& visit);
  bool needs_timer = false;

  friend std::ostream& operator<<(std::ostream& out, const scenario& self) { return out << self.name; }
};

inline std::vector<scenario> scenarios() {
  namespace through = support::through;
  return {
      {"fork_join", through::fork_join},
      {"deep_recursion", uses::deep_recursion},
      {"nested_finishes", uses::nested_finishes},
      {"large_asyncs", uses::large_asyncs},
      {"parallel_for", through::parallel_for},
      {"parallel_for_step", through::parallel_for_step},
      {"parallel_for_blocks", through::parallel_for_blocks},
      {"parallel_reduce", through::parallel_reduce},
      {"parallel_fold", through::parallel_fold},
      {"graph", through::graph},
      {"nested_graphs", uses::nested_graphs},
      {"pipeline", uses::pipeline},
      {"dataflow", through::dataflow},
      {"sorts_and_scan", uses::sorts_and_scan},
      {"search_filter_and_tiles", uses::search_filter_and_tiles},
      {"queue", uses::queue},
      {"record", uses::record},
      {"pool", through::execute_tasks<spdag::task_order::newest_first>},
      {"wide_pool", uses::wide_pool},
      {"growing_dag", uses::growing_dag},
      {"fixed_dag", uses::fixed_dag},
      {"moved_vertex", uses::moved_vertex},
      {"submit", uses::submit},
      {"submit_dag", uses::submit_dag},
      {"then", uses::then},
      {"when_all", uses::when_all},
      {"cancelled_future", uses::cancelled_future},
      {"promise", uses::promise},
      {"broken_promise", uses::broken_promise},
      {"timed_wait", uses::timed_wait, true},
      {"when_any", uses::when_any},
      {"shared_future", uses::shared_future},
      {"timers", uses::timers, true},
      {"event", uses::event},
      {"mutex", uses::mutex},
      {"semaphore", uses::semaphore},
      {"channel", uses::channel},
      {"condition_variable", uses::condition_variable, true},
      {"timed_locks", uses::timed_locks, true},
      {"blocking", uses::blocking, true},
      {"cancellable", uses::cancellable},
      {"failing_task", uses::failing_task},
      {"work_first", uses::work_first},
      {"coroutines", uses::coroutines},
      {"waits_in_an_inner_scheduler", uses::waits_in_an_inner_scheduler},
      {"task_group", uses::task_group},
      {"isolate", uses::isolate},
      {"on_thread_stack", uses::on_thread_stack},
      {"inner_scheduler", uses::inner_scheduler},
  };
}

}  // namespace faults
