// The compiler's own OpenMP runtime: libgomp with GCC, libomp with Clang.
#include <omp.h>

#include "runtimes/adapter.hpp"

namespace bench {
namespace {

struct openmp : with_results<openmp> {
  struct scope {
    template <class F>
    void async(F f) const {
#pragma omp task firstprivate(f)
      f();
    }
  };

  static unsigned thread_count() { return static_cast<unsigned>(omp_get_max_threads()); }
  static unsigned thread_index() { return static_cast<unsigned>(omp_get_thread_num()); }

  template <class F>
  static void enter(const F& f) {
#pragma omp parallel
#pragma omp single nowait
    f(openmp{});
  }

  /// Runs `f` at once. Were it a plain call, a taskwait inside it would wait for its siblings too.
  template <class F>
  static void call_as_task(F f) {
#pragma omp task if (false) firstprivate(f)
    f();
  }

  template <class F, class... Others>
  void invoke(const F& first, const Others&... others) const {
    (scope{}.async([&others] { others(openmp{}); }), ...);
    call_as_task([&] { first(openmp{}); });
#pragma omp taskwait
  }

  template <class F>
  void each(int count, const F& f) const {
    for (int i = 1; i < count; ++i) scope{}.async([&f, i] { f(openmp{}, i); });
    call_as_task([&] { f(openmp{}, 0); });
#pragma omp taskwait
  }

  template <class F>
  static void finish(const F& f) {
#pragma omp taskgroup
    f(scope{});
  }

  template <class Functor, class Task>
  static auto pool(const Functor& f, const Task& first) {
    return async_pool<openmp, Functor, Task>::run(f, first);
  }

  template <class F>
  static void uneven_loop(std::size_t count, F f) {
#pragma omp parallel for firstprivate(f) schedule(dynamic, 256)
    for (std::size_t i = 0; i < count; ++i) f(i);
  }

  template <class F>
  static void loop(std::size_t count, F f) {
#pragma omp parallel for firstprivate(f)
    for (std::size_t i = 0; i < count; ++i) f(i);
  }
};

void start(unsigned workers) { omp_set_num_threads(static_cast<int>(workers)); }

const registration entries(entries_for<openmp>({"openmp", role::rival, start, nullptr}, portable_workloads{}));

}  // namespace
}  // namespace bench
