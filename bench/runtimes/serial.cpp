// No runtime: every fork is a call, which the compiler is free to inline or turn into a loop.
#include "runtimes/adapter.hpp"

namespace bench {
namespace {

struct serial {
  struct scope {
    template <class F>
    void async(const F& f) const {
      f();
    }
  };

  template <class Task>
  struct task_stack {
    void enq(const Task& task) { tasks.push_back(task); }
    Task take() {
      const Task newest = tasks.back();
      tasks.pop_back();
      return newest;
    }

    std::vector<Task> tasks;
  };

  template <class F>
  static void enter(const F& f) {
    f(serial{});
  }

  template <class... Fs>
  void invoke(const Fs&... fs) const {
    (fs(*this), ...);
  }

  template <class F, class G>
  auto both(const F& f, const G& g) const {
    return std::pair{f(*this), g(*this)};
  }

  template <class F>
  void each(int count, const F& f) const {
    for (int i = 0; i < count; ++i) f(*this, i);
  }

  template <class F>
  long sum(int count, const F& f) const {
    long total = 0;
    for (int i = 0; i < count; ++i) total += f(*this, i);
    return total;
  }

  template <class F>
  static void finish(const F& f) {
    f(scope{});
  }

  template <class Functor, class Task>
  static auto pool(Functor f, const Task& first) {
    task_stack<Task> stack{{first}};
    if constexpr (std::is_void_v<decltype(f(stack, first))>) {
      while (!stack.tasks.empty()) f(stack, stack.take());
    } else {
      decltype(f(stack, first)) total{};
      while (!stack.tasks.empty()) total += f(stack, stack.take());
      return total;
    }
  }

  template <class F>
  static void loop(std::size_t count, F f) {
    for (std::size_t i = 0; i < count; ++i) f(i);
  }

  static void sort(std::uint64_t* first, std::uint64_t* last) { std::sort(first, last); }
  static void inclusive_scan(const std::uint64_t* first, const std::uint64_t* last, std::uint64_t* out) {
    std::inclusive_scan(first, last, out);
  }

  /// Nodes are added in an order that respects the edges.
  struct graph {
    void add(std::function<void()> f) { nodes.push_back(std::move(f)); }
    static void link(std::size_t /*from*/, std::size_t /*to*/) {}
    void run() const {
      for (const auto& each : nodes) each();
    }

    std::vector<std::function<void()>> nodes;
  };
};

/// Fibonacci with every call a real one: the least that a fork could cost.
[[gnu::noinline]] long fib_by_calls(int n) {
  if (n < 2) return n;
  const long a = fib_by_calls(n - 1);
  return opaque(a + fib_by_calls(n - 2));
}

const runtime_info info{"serial", role::baseline, [](unsigned) {}, nullptr};
const registration entries(entries_for<serial>(info, portable_workloads{}));
const registration algorithms(entries_for<serial>(info, library_workloads{}));
const registration calls({make_entry<fib>({"calls", role::baseline, info.start, nullptr},
                                          [](fib& work, const settings&) {
                                            work.result = fib_by_calls(opaque(work.n));
                                          })});

}  // namespace
}  // namespace bench
