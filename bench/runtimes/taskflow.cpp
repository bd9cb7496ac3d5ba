// Taskflow 4, with task groups as its manual recommends for recursion.
#include <taskflow/taskflow.hpp>
// These need the header above.
#include <taskflow/algorithm/for_each.hpp>
#include <taskflow/algorithm/reduce.hpp>
#include <taskflow/algorithm/scan.hpp>
#include <taskflow/algorithm/sort.hpp>

#include "runtimes/adapter.hpp"

namespace bench {
namespace {

tf::Executor* executor = nullptr;

struct taskflow : with_results<taskflow> {
  /// Only the worker that made a task group may add to it, so asyncs that make further asyncs go to the executor, and
  /// share one counter.
  struct scope {
    template <class F>
    void async(F f) const {
      ++*pending;
      executor->silent_async([count = pending, f] {
        f(taskflow{}, scope{count});
        --*count;
      });
    }

    std::atomic<long>* pending;
  };

  struct flat_scope {
    template <class F>
    void async(F f) const {
      group->silent_async([f, same = *this] { f(taskflow{}, same); });
    }

    tf::TaskGroup* group;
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

  template <class F>
  static void flat_finish(const F& f) {
    tf::TaskGroup group = executor->task_group();
    f(flat_scope{&group});
    group.corun();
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

  template <class F>
  static void uneven_loop(std::size_t count, std::size_t chunk, const F& f) {
    tf::Taskflow flow;
    flow.for_each_index(std::size_t{0}, count, std::size_t{1}, f, tf::DynamicPartitioner(chunk));
    executor->run(flow).wait();
  }

  using range = tf::IndexRange<std::size_t>;

  template <class F>
  static void blocks(std::size_t count, const F& f) {
    tf::Taskflow flow;
    flow.for_each_by_index(
        range(0, count, 1), [&f](const range& part) { f(part.begin(), part.end()); }, tf::StaticPartitioner());
    executor->run(flow).wait();
  }

  template <class T, class F>
  static T reduce(std::size_t count, const F& f) {
    const auto fold = [f](const range& part, const std::optional<T>& so_far) {
      T total = so_far.value_or(T{});
      for (std::size_t i = part.begin(), end = part.end(); i != end; ++i) total += f(i);
      return total;
    };
    T result{};
    tf::Taskflow flow;
    flow.reduce_by_index(range(0, count, 1), result, fold, add<T>);
    executor->run(flow).wait();
    return result;
  }

  struct submitter {
    template <class F>
    static std::future<long> submit(F f) {
      return executor->async(f);
    }
    static void before_getting() {}
  };

  template <class T>
  static void sort(T* first, T* last) {
    tf::Taskflow flow;
    flow.sort(first, last);
    executor->run(flow).wait();
  }

  static void inclusive_scan(const std::uint64_t* first, const std::uint64_t* last, std::uint64_t* out) {
    tf::Taskflow flow;
    flow.inclusive_scan(first, last, out, std::plus<>());
    executor->run(flow).wait();
  }

  struct graph {
    template <class F>
    void add(F f) {
      nodes.push_back(whole.emplace(f));
    }
    void link(std::size_t from, std::size_t to) { nodes[from].precede(nodes[to]); }
    void run() { executor->run(whole).wait(); }

    tf::Taskflow whole;
    std::vector<tf::Task> nodes;
  };
};

void start(unsigned workers) { executor = new tf::Executor(workers); }

const runtime_info info{"taskflow", role::rival, start, nullptr};
const registration algorithms(entries_for<taskflow>(info, library_workloads{}));
const registration entries(entries_for<taskflow>(info, portable_workloads{}));
const registration vertices(entries_for<taskflow>(info, vertex_workloads{}));

}  // namespace
}  // namespace bench
