// A cut-off for any runtime and any recursion.
//
// `cut_off<Runtime>` is a runtime itself. It passes the top levels of forks on to `Runtime`, and hands the tasks of the
// last of those levels a `serial` in its own place. From there on the workload runs its ordinary serial code.
#pragma once

#include "workload.hpp"

namespace bench {

/// How many levels fork. Set before each run.
inline unsigned forking_levels = 1;

template <class Runtime>
class cut_off {
 public:
  template <class F>
  static void enter(const F& f) {
    Runtime::enter([&](Runtime r) { f(cut_off(r, forking_levels)); });
  }

  template <class... Fs>
  void invoke(const Fs&... fs) const {
    inner_.invoke([&fs, levels = levels_](Runtime r) { descend(r, levels, fs); }...);
  }

  template <class F, class G>
  auto both(const F& f, const G& g) const {
    return inner_.both([&f, levels = levels_](Runtime r) { return descend(r, levels, f); },
                       [&g, levels = levels_](Runtime r) { return descend(r, levels, g); });
  }

  template <class F>
  long sum(int count, const F& f) const {
    return inner_.sum(count, [&f, levels = levels_](Runtime r, int i) { return descend(r, levels, f, i); });
  }

  template <class F>
  void finish(const F& f) const {
    inner_.finish([&](auto inner) { f(scope<decltype(inner)>{inner, levels_}); });
  }

  template <class F>
  void flat_finish(const F& f) const {
    bench::flat_finish(inner_, [&](auto inner) { f(scope<decltype(inner)>{inner, levels_}); });
  }

  template <class F>
  auto below(const F& f) const {
    return descend(inner_, levels_, f);
  }

  /// A level of a pool is one generation of tasks.
  template <class Functor, class Task>
  static auto pool(const Functor& f, const Task& first) {
    return Runtime::pool(pool_functor<Functor, Task>{f}, pool_task<Task>{first, forking_levels});
  }

  template <class T, class F>
  static T reduce(std::size_t count, const F& f) {
    return Runtime::template reduce<T>(count, f);
  }

 private:
  template <class Inner>
  struct scope {
    template <class F>
    void async(F f) const {
      inner.async([f, left = levels - 1](Runtime r, Inner same) {
        left > 0 ? f(cut_off(r, left), scope{same, left}) : f(serial{}, serial::scope{});
      });
    }

    Inner inner;
    unsigned levels;
  };

  template <class Task>
  struct pool_task {
    Task task;
    unsigned levels;
  };

  template <class Pool, class Task>
  struct next_generation {
    void enq(const Task& task) const { pool->enq(pool_task<Task>{task, levels}); }

    Pool* pool;
    unsigned levels;
  };

  template <class Functor, class Task>
  struct pool_functor {
    using result = decltype(std::declval<const Functor&>().serially(std::declval<Task>()));

    template <class Pool>
    result operator()(Pool& pool, const pool_task<Task>& own) const {
      if (own.levels == 0) return f.serially(own.task);
      next_generation<Pool, Task> children{&pool, own.levels - 1};
      return f(children, own.task);
    }

    Functor f;
  };

  cut_off(Runtime inner, unsigned levels) : inner_(inner), levels_(levels) {}

  template <class F, class... Index>
  static auto descend(Runtime r, unsigned levels, const F& f, Index... index) {
    return levels > 1 ? f(cut_off(r, levels - 1), index...) : f(serial{}, index...);
  }

  Runtime inner_;
  unsigned levels_;  // At least 1.
};

template <class Runtime>
inline constexpr bool has_cut_off<cut_off<Runtime>> = true;

}  // namespace bench
