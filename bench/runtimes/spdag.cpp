#include <spdag/spdag.hpp>

#include "runtimes/adapter.hpp"
#include "runtimes/default_scheduler.hpp"

namespace bench {
namespace {

struct ours {
  struct scope {
    template <class F>
    void async(F f) const {
      spdag::async(std::move(f));
    }
  };

  template <class F>
  static void enter(const F& f) {
    spdag::default_scheduler().run([&] { f(ours{}); });
  }

  template <class... Fs>
  [[gnu::always_inline]] void invoke(Fs... fs) const {
    spdag::fork_join([fs] { fs(ours{}); }...);
  }

  template <class F, class G>
  [[gnu::always_inline]] auto both(F f, G g) const {
    return spdag::fork_join([f] { return f(ours{}); }, [g] { return g(ours{}); });
  }

  template <class F>
  void each(int count, F f) const {
    spdag::parallel_for(0, count, [f](int i) { f(ours{}, i); });
  }

  template <class F>
  long sum(int count, F f) const {
    return spdag::parallel_reduce(0, count, 0L, [f](int i) { return f(ours{}, i); }, std::plus<>());
  }

  template <class F>
  static void finish(const F& f) {
    spdag::finish([&] { f(scope{}); });
  }

  template <class Functor, class Task>
  static auto pool(Functor f, const Task& first) {
    return spdag::execute_tasks(f, first);
  }

  template <class F>
  static void loop(std::size_t count, F f) {
    spdag::parallel_for(0, count, f);
  }

  static void sort(std::uint64_t* first, std::uint64_t* last) { spdag::parallel_sort(first, last); }
  static void inclusive_scan(const std::uint64_t* first, const std::uint64_t* last, std::uint64_t* out) {
    spdag::parallel_inclusive_scan(first, last, out);
  }

  struct graph {
    template <class F>
    void add(F f) {
      nodes.push_back(whole.add(f));
    }
    void link(std::size_t from, std::size_t to) const { nodes[from].precede(nodes[to]); }
    void run() { whole.run(); }

    spdag::graph whole;
    std::vector<spdag::graph::node> nodes;
  };
};

const registration entries(entries_for<ours>(on_default_scheduler("spdag", role::ours), portable_workloads{}));
const registration algorithms(entries_for<ours>(on_default_scheduler("spdag", role::ours), library_workloads{}));

}  // namespace
}  // namespace bench
