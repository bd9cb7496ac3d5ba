// The compiler's own OpenMP runtime: libgomp with GCC, libomp with Clang.
#include <omp.h>

#include "runtimes/adapter.hpp"

namespace bench {
namespace {

#pragma omp declare reduction(plus : cosine::products : omp_out += omp_in)

struct openmp : with_results<openmp> {
  struct scope {
    template <class F>
    void async(F f) const {
#pragma omp task firstprivate(f)
      f(openmp{}, scope{});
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

  template <class F>
  static void spawn(F f) {
#pragma omp task firstprivate(f)
    f();
  }

  /// Runs `f` at once. Were it a plain call, a taskwait inside it would wait for its siblings too.
  template <class F>
  static void call_as_task(F f) {
#pragma omp task if (false) firstprivate(f)
    f();
  }

  template <class F, class... Others>
  void invoke(const F& first, const Others&... others) const {
    (spawn([&others] { others(openmp{}); }), ...);
    call_as_task([&] { first(openmp{}); });
#pragma omp taskwait
  }

  template <class F>
  void each(int count, const F& f) const {
    for (int i = 1; i < count; ++i) spawn([&f, i] { f(openmp{}, i); });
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
  static void uneven_loop(std::size_t count, std::size_t chunk, F f) {
#pragma omp parallel for firstprivate(f) schedule(dynamic, chunk)
    for (std::size_t i = 0; i < count; ++i) f(i);
  }

  template <class F>
  static void loop(std::size_t count, F f) {
#pragma omp parallel for firstprivate(f) schedule(static)
    for (std::size_t i = 0; i < count; ++i) f(i);
  }

  template <class F>
  static void blocks(std::size_t count, const F& f) {
    const std::size_t parts = thread_count();
    loop(parts, [&f, count, parts](std::size_t i) { f(count * i / parts, count * (i + 1) / parts); });
  }

  template <class T, class F>
  static T reduce(std::size_t count, F f) {
    T total{};
    if constexpr (std::is_arithmetic_v<T>) {
#pragma omp parallel for firstprivate(f) schedule(static) reduction(+ : total)
      for (std::size_t i = 0; i < count; ++i) total += f(i);
    } else {
#pragma omp parallel for firstprivate(f) schedule(static) reduction(plus : total)
      for (std::size_t i = 0; i < count; ++i) total += f(i);
    }
    return total;
  }
};

void start(unsigned workers) { omp_set_num_threads(static_cast<int>(workers)); }

const runtime_info info{"openmp", role::rival, start, nullptr};
const registration entries(entries_for<openmp>(info, portable_workloads{}));
const registration vertices(entries_for<openmp>(info, vertex_workloads{}));

}  // namespace
}  // namespace bench
