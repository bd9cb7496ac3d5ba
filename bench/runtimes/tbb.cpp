#include <tbb/concurrent_queue.h>
#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>
#include <tbb/parallel_reduce.h>
#include <tbb/parallel_scan.h>
#include <tbb/parallel_sort.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <deque>
#include <future>

#include "runtimes/adapter.hpp"
#include "workloads/queues.hpp"

namespace bench {
namespace {

/// Null while the implicit arena is large enough, since entering another costs each call a little.
tbb::task_arena* wide_arena = nullptr;
unsigned threads = 0;

void start(unsigned workers) {
  const auto cores = static_cast<unsigned>(tbb::this_task_arena::max_concurrency());
  static const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, workers);
  if (workers > cores) wide_arena = new tbb::task_arena(static_cast<int>(workers));
  threads = std::max(workers, cores);
}

template <class F>
void in_arena(const F& f) {
  wide_arena != nullptr ? wide_arena->execute(f) : f();
}

struct one_tbb : with_results<one_tbb> {
  struct scope {
    template <class F>
    void async(F f) const {
      group->run([f, same = *this] { f(one_tbb{}, same); });
    }

    tbb::task_group* group;
  };

  static unsigned thread_count() { return threads + 1; }
  static unsigned thread_index() { return static_cast<unsigned>(tbb::this_task_arena::current_thread_index()); }

  template <class F>
  static void enter(const F& f) {
    in_arena([&] { f(one_tbb{}); });
  }

  // parallel_invoke runs its last argument first, and the first branch of a search is the promising one.
  template <class F, class G>
  void invoke(const F& f, const G& g) const {
    tbb::parallel_invoke([&] { g(one_tbb{}); }, [&] { f(one_tbb{}); });
  }

  template <class... Fs>
  void invoke(const Fs&... fs) const {
    tbb::parallel_invoke([&] { fs(one_tbb{}); }...);
  }

  template <class F>
  void each(int count, const F& f) const {
    tbb::task_group group;
    for (int i = 1; i < count; ++i) group.run([&f, i] { f(one_tbb{}, i); });
    group.run_and_wait([&f] { f(one_tbb{}, 0); });
  }

  template <class F>
  static void finish(const F& f) {
    tbb::task_group group;
    group.run_and_wait([&] { f(scope{&group}); });
  }

  template <class Functor, class Task>
  static auto pool(const Functor& f, const Task& first) {
    return async_pool<one_tbb, Functor, Task>::run(f, first);
  }

  template <class F>
  static void loop(std::size_t count, const F& f) {
    in_arena([&] {
      tbb::parallel_for(tbb::blocked_range<std::size_t>(0, count), [&](const tbb::blocked_range<std::size_t>& range) {
        const F local = f;
        for (std::size_t i = range.begin(), end = range.end(); i != end; ++i) local(i);
      });
    });
  }

  template <class F>
  static void blocks(std::size_t count, const F& f) {
    using range = tbb::blocked_range<std::size_t>;
    in_arena([&] { tbb::parallel_for(range(0, count), [&](const range& part) { f(part.begin(), part.end()); }); });
  }

  template <class T, class F>
  static T reduce(std::size_t count, const F& f) {
    using range = tbb::blocked_range<std::size_t>;
    const auto fold = [&f](const range& part, const T& so_far) {
      const F local = f;
      T total = so_far;
      for (std::size_t i = part.begin(), end = part.end(); i != end; ++i) total += local(i);
      return total;
    };
    T result{};
    in_arena([&] { result = tbb::parallel_reduce(range(0, count), T{}, fold, add<T>); });
    return result;
  }

  /// oneTBB has no futures of its own, and with one worker nothing runs until the caller waits for the group.
  struct submitter {
    template <class F>
    std::future<long> submit(F f) {
      auto promise = std::make_unique<std::promise<long>>();
      std::future<long> result = promise->get_future();
      in_arena([&] { group.run([f, owned = std::move(promise)] { owned->set_value(f()); }); });
      return result;
    }
    void before_getting() {
      in_arena([this] { group.wait(); });
    }

    tbb::task_group group;
  };

  template <class T>
  static void sort(T* first, T* last) {
    in_arena([=] { tbb::parallel_sort(first, last); });
  }

  static void inclusive_scan(const std::uint64_t* first, const std::uint64_t* last, std::uint64_t* out) {
    using range = tbb::blocked_range<const std::uint64_t*>;
    const auto pass = [=](const range& part, std::uint64_t sum, bool is_final) {
      if (!is_final) return std::accumulate(part.begin(), part.end(), sum);
      return std::inclusive_scan(part.begin(), part.end(), out + (part.begin() - first), std::plus<>(), sum)[-1];
    };
    in_arena([&] { tbb::parallel_scan(range(first, last), std::uint64_t{0}, pass, std::plus<>()); });
  }

  /// Only the first node has no input.
  struct graph {
    graph() {
      in_arena([this] { whole.reset(); });
    }
    template <class F>
    void add(F f) {
      nodes.emplace_back(whole, [f](tbb::flow::continue_msg) { f(); });
    }
    void link(std::size_t from, std::size_t to) { make_edge(nodes[from], nodes[to]); }
    void run() {
      nodes[0].try_put({});
      whole.wait_for_all();
    }

    tbb::flow::graph whole;
    std::deque<tbb::flow::continue_node<tbb::flow::continue_msg>> nodes;
  };
};

struct tbb_queue {
  explicit tbb_queue(unsigned /*threads*/) {}

  tbb_queue& attach() { return *this; }
  void push(std::uint64_t value) { queue.push(value); }
  std::optional<std::uint64_t> try_pop() {
    std::uint64_t value = 0;
    return queue.try_pop(value) ? std::optional(value) : std::nullopt;
  }

  tbb::concurrent_queue<std::uint64_t> queue;
};

const registration queues(queue_entries<tbb_queue>("onetbb", role::rival));
const runtime_info info{"onetbb", role::rival, start, nullptr};
const registration algorithms(entries_for<one_tbb>(info, library_workloads{}));
const registration entries(entries_for<one_tbb>(info, portable_workloads{}));
const registration vertices(entries_for<one_tbb>(info, vertex_workloads{}));

}  // namespace
}  // namespace bench
