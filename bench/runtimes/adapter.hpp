// What a workload may ask of a runtime. A `Runtime` is a small value that each task is handed as `r`.
//
//   Runtime::enter(f)            calls f(r) as a task, from a plain thread
//   r.invoke(f...)               calls each f(r) in parallel
//   r.both(f, g)                 the same, and returns the two results
//   r.each(n, f), r.sum(n, f)    calls f(r, i) for each i below a small n, and sums the results
//   r.finish(f)                  calls f(scope), and waits for each scope.async(g) under it, which calls g(r, scope)
//   Runtime::pool(f, first)      spdag::execute_tasks, from a plain thread; f.serially(task) does all under one task
//
// These are called from a plain thread, with a large n:
//
//   Runtime::loop(n, f)                 calls f(i) for each i below n
//   Runtime::uneven_loop(n, chunk, f)   the same, only where the runtime has to be told that iterations differ
//   Runtime::blocks(n, f)               calls f(lo, hi) on ranges of its own choice that cover [0, n)
//   Runtime::reduce<T>(n, f)            adds up each f(i) with +=, from T{}
#pragma once

#include <boost/container/small_vector.hpp>
#include <numeric>
#include <type_traits>
#include <utility>

#include "entry.hpp"
#include "runtimes/cut_off.hpp"
#include "workloads/all.hpp"

namespace bench {

/// `+` for a type that has only `+=`.
template <class T>
inline constexpr auto add = [](T left, const T& right) {
  left += right;
  return left;
};

/// Gives a runtime `both` and `sum` by way of its `invoke` and `each`.
template <class Runtime>
struct with_results {
  template <class F, class G>
  auto both(const F& f, const G& g) const {
    std::pair<std::invoke_result_t<F, Runtime>, std::invoke_result_t<G, Runtime>> results;
    static_cast<const Runtime&>(*this).invoke([&](Runtime r) { results.first = f(r); },
                                              [&](Runtime r) { results.second = g(r); });
    return results;
  }

  template <class F>
  long sum(int count, const F& f) const {
    boost::container::small_vector<long, 16> parts(static_cast<std::size_t>(count), boost::container::default_init);
    static_cast<const Runtime&>(*this).each(count,
                                            [&](Runtime r, int i) { parts[static_cast<std::size_t>(i)] = f(r, i); });
    return std::accumulate(parts.begin(), parts.end(), 0L);
  }
};

/// A task pool made of asyncs, with a partial result for each thread, as the Blaze-Tasks paper runs its rivals.
template <class Runtime, class Functor, class Task>
class async_pool {
 public:
  using result = std::invoke_result_t<Functor, async_pool&, Task>;

  static result run(const Functor& f, const Task& first) {
    shared state{f, std::vector<partial>(Runtime::thread_count())};
    Runtime::enter([&](Runtime r) { r.finish([&](auto scope) { async_pool(scope, state).execute(first); }); });
    if constexpr (!std::is_void_v<result>) {
      result total{};
      for (const partial& each : state.partials) total += each.value;
      return total;
    }
  }

  void enq(const Task& task) const {
    scope_.async([state = state_, task](Runtime, auto scope) { async_pool(scope, *state).execute(task); });
  }

 private:
  struct alignas(128) partial {
    std::conditional_t<std::is_void_v<result>, char, result> value{};
  };
  struct shared {
    Functor f;
    std::vector<partial> partials;
  };

  async_pool(typename Runtime::scope scope, shared& state) : scope_(scope), state_(&state) {}

  void execute(const Task& task) {
    if constexpr (std::is_void_v<result>) {
      state_->f(*this, task);
    } else {
      const result value = state_->f(*this, task);
      state_->partials[Runtime::thread_index()].value += value;
    }
  }

  typename Runtime::scope scope_;
  shared* state_;
};

/// False for a runtime that no study runs with a cut-off, which saves compiling that.
template <class Runtime>
inline constexpr bool takes_cut_offs = !std::is_same_v<Runtime, serial>;

template <class Runtime, class Workload>
void run_on(Workload& work, const settings& given) {
  if constexpr (Workload::info.cutoff != 0 && takes_cut_offs<Runtime>) {
    forking_levels = given.cutoff;
    if (given.cutoff != 0) return work.template run<cut_off<Runtime>>();
  }
  work.template run<Runtime>();
}

template <class Runtime, class... Workloads>
std::vector<entry> entries_for(const runtime_info& runtime, workload_list<Workloads...> /*list*/) {
  return {make_entry<Workloads>(runtime, run_on<Runtime, Workloads>)...};
}

}  // namespace bench
