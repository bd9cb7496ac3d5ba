#include <spdag/work_first.hpp>

#include "runtimes/adapter.hpp"
#include "runtimes/default_scheduler.hpp"

namespace bench {
namespace {

namespace wf = spdag::work_first;

/// Null for the default scheduler.
spdag::scheduler* releasing = nullptr;

struct work_first : with_results<work_first> {
  explicit work_first(wf::strand& own) : strand(&own) {}

  template <class F>
  static void enter(const F& f) {
    const auto root = [&] { wf::run([&](wf::strand& first) { f(work_first(first)); }); };
    releasing != nullptr ? releasing->run(root) : root();
  }

  template <class... Fs>
  void invoke(const Fs&... fs) const {
    wf::frame frame(*strand);
    std::size_t left = sizeof...(Fs);
    ((--left == 0 ? fs(*this) : frame.spawn([&fs](wf::strand& child) { fs(work_first(child)); })), ...);
    frame.sync();
  }

  template <class F>
  void each(int count, const F& f) const {
    wf::frame frame(*strand);
    for (int i = 0; i + 1 < count; ++i) frame.spawn([&f, i](wf::strand& child) { f(work_first(child), i); });
    f(*this, count - 1);
    frame.sync();
  }

  wf::strand* strand;
};

}  // namespace

template <>
constexpr bool takes_cut_offs<work_first> = false;

namespace {

void start_releasing(unsigned workers) {
  spdag::options settings;
  settings.workers = workers;
  settings.release_stack_pages = true;
  releasing = new spdag::scheduler(settings);
}

using forking_workloads = workload_list<fib, nqueens, knapsack, uts, uts_binomial, skynet, cholesky, fft, heat,
                                        integrate, lu, matmul, quicksort, rectmul, strassen>;

const registration entries(entries_for<work_first>(on_default_scheduler("work_first", role::style),
                                                   forking_workloads{}));
const registration released(entries_for<work_first>({"work_first-release", role::style, start_releasing,
                                                     [] { return releasing->stats(); }},
                                                    forking_workloads{}));

}  // namespace
}  // namespace bench
