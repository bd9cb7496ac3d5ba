// Taskflow 4, with task groups as its manual recommends for recursion.
#include <taskflow/taskflow.hpp>
// This needs the header above.
#include <taskflow/algorithm/for_each.hpp>

#include "runtimes/adapter.hpp"

namespace bench {
namespace {

tf::Executor* executor = nullptr;

struct taskflow : with_results<taskflow> {
  /// Only the worker that made a task group may add to it, so asyncs go to the executor and are counted here.
  struct scope {
    template <class F>
    void async(F f) const {
      ++*pending;
      executor->silent_async([count = pending, f] {
        f();
        --*count;
      });
    }

    std::atomic<long>* pending;
  };

  static unsigned thread_count() { return static_cast<unsigned>(executor->num_workers()); }
  static unsigned thread_index() { return static_cast<unsigned>(executor->this_worker_id()); }

  template <class F>
  static void enter(const F& f) {
    executor->async([&] { f(taskflow{}); }).get();
  }

  template <class F, class... Others>
  void invoke(const F& first, const Others&... others) const {
    tf::TaskGroup group = executor->task_group();
    (group.silent_async([&others] { others(taskflow{}); }), ...);
    first(taskflow{});
    group.corun();
  }

  template <class F>
  void each(int count, const F& f) const {
    tf::TaskGroup group = executor->task_group();
    for (int i = 1; i < count; ++i) group.silent_async([&f, i] { f(taskflow{}, i); });
    f(taskflow{}, 0);
    group.corun();
  }

  template <class F>
  static void finish(const F& f) {
    std::atomic<long> pending{0};
    f(scope{&pending});
    executor->corun_until([&] { return pending == 0; });
  }

  template <class Functor, class Task>
  static auto pool(const Functor& f, const Task& first) {
    return async_pool<taskflow, Functor, Task>::run(f, first);
  }

  template <class F>
  static void loop(std::size_t count, const F& f) {
    tf::Taskflow flow;
    flow.for_each_index(std::size_t{0}, count, std::size_t{1}, f);
    executor->run(flow).wait();
  }
};

void start(unsigned workers) { executor = new tf::Executor(workers); }

const registration entries(entries_for<taskflow>({"taskflow", role::rival, start, nullptr}, portable_workloads{}));

}  // namespace
}  // namespace bench
