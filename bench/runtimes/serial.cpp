// The baselines: what a user would write with no runtime at all.
#include <deque>

#include "runtimes/adapter.hpp"

namespace bench {
namespace {

/// It has no graph, since a loop in the right order needs none.
struct standard_library {
  template <class T>
  static void sort(T* first, T* last) {
    std::sort(first, last);
  }

  static void inclusive_scan(const std::uint64_t* first, const std::uint64_t* last, std::uint64_t* out) {
    std::inclusive_scan(first, last, out);
  }

  struct submitter {
    struct ready {
      long get() const { return value; }

      long value;
    };

    template <class F>
    static ready submit(const F& f) {
      return {f()};
    }
    static void before_getting() {}
  };

  struct queue {
    void enq(int task) { tasks.push_back(task); }

    std::deque<int> tasks;
  };

  template <class Functor>
  static long oldest_first_pool(const Functor& f, int first) {
    queue pending{{first}};
    long total = 0;
    for (; !pending.tasks.empty(); pending.tasks.pop_front()) total += f(pending, pending.tasks.front());
    return total;
  }
};

/// Fibonacci with every call a real one: the least that a fork could cost.
[[gnu::noinline]] long fib_by_calls(int n) {
  if (n < 2) return n;
  const long a = fib_by_calls(n - 1);
  return opaque(a + fib_by_calls(n - 2));
}

const runtime_info info{"serial", role::baseline, [](unsigned) {}, nullptr};
const registration entries(entries_for<serial>(info, portable_workloads{}));
const registration vertices(entries_for<serial>(info, vertex_workloads{}));
const registration algorithms(entries_for<standard_library>(info, library_workloads{}));
const registration queued(entries_for<standard_library>(info, workload_list<oldest_first>{}));
const registration calls({make_entry<fib>({"calls", role::baseline, info.start, nullptr},
                                          [](fib& work, const settings&) {
                                            work.result = fib_by_calls(opaque(work.n));
                                          })});

}  // namespace
}  // namespace bench
