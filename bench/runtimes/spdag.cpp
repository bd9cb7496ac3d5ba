#include <climits>
#include <spdag/spdag.hpp>

#include "runtimes/adapter.hpp"
#include "runtimes/default_scheduler.hpp"

namespace bench {
namespace {

struct ours {
  struct scope {
    template <class F>
    void async(F f) const {
      spdag::async([f] { f(ours{}, scope{}); });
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

  template <class F>
  static void blocks(std::size_t count, F f) {
    spdag::parallel_for_blocks(std::size_t{0}, count, f);
  }

  template <class T, class F>
  static T reduce(std::size_t count, F f) {
    return spdag::parallel_reduce(std::size_t{0}, count, T{}, f, add<T>);
  }

  template <class Functor>
  static long oldest_first_pool(Functor f, int first) {
    return spdag::execute_tasks(f, first, spdag::task_order::oldest_first);
  }

  struct submitter {
    template <class F>
    static spdag::future<long> submit(F f) {
      return spdag::submit(f);
    }
    static void before_getting() {}
  };

  template <class T>
  static void sort(T* first, T* last) {
    spdag::parallel_sort(first, last);
  }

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

/// A pool in the order of Blaze-Tasks' queues.
struct ours_oldest_first {
  template <class Functor, class Task>
  static auto pool(Functor f, const Task& first) {
    return spdag::execute_tasks(f, first, spdag::task_order::oldest_first);
  }
};

// Vertices do not fit the adapter, so these two restate their recursions. `levels` is how many more may fork.

using spdag::dag::vertex;

void fib_on_vertices(vertex& self, int n, unsigned levels, long* result) {
  if (n < 2 || levels == 0) {
    *result = n < 2 ? n : fib::plain(n);
    return;
  }
  auto owned = std::make_unique<std::pair<long, long>>();
  const auto fork = [n, levels, parts = owned.get()](vertex& parent) {
    parent.spawn([n, levels, parts](vertex& child) { fib_on_vertices(child, n - 1, levels - 1, &parts->first); },
                 [n, levels, parts](vertex& child) { fib_on_vertices(child, n - 2, levels - 1, &parts->second); });
  };
  self.chain(fork, [result, parts = std::move(owned)](vertex&) { *result = parts->first + parts->second; });
}

void chains_on_vertices(vertex& self, leaves& work, leaves::range part, unsigned levels) {
  if (levels == 0) return work.visit_all(part);
  if (part.count == 1) return self.chain([](vertex&) {}, [&work, part](vertex&) { work.visit(part); });
  const auto half = [&work, levels](leaves::range own) {
    return [&work, own, levels](vertex& child) { chains_on_vertices(child, work, own, levels - 1); };
  };
  self.spawn(half(part.left()), half(part.right()));
}

unsigned levels_of(const settings& given) { return given.cutoff != 0 ? given.cutoff : UINT_MAX; }

void run_vertex_fib(fib& work, const settings& given) {
  spdag::dag::run([&](vertex& root) { fib_on_vertices(root, work.n, levels_of(given), &work.result); });
}

void run_chained_fanin(leaves& work, const settings& given) {
  spdag::dag::run([&](vertex& root) { chains_on_vertices(root, work, work.all(), levels_of(given)); });
}

const runtime_info info = on_default_scheduler("spdag", role::ours);
const registration entries(entries_for<ours>(info, portable_workloads{}));
const registration algorithms(entries_for<ours>(info, library_workloads{}));
const registration queued(entries_for<ours>(info, workload_list<oldest_first>{}));
const registration in_order(entries_for<ours_oldest_first>(on_default_scheduler("spdag-oldest", role::style),
                                                           workload_list<pool_fib, pool_nqueens>{}));
const registration vertices({make_entry<vertex_fib>(info, run_vertex_fib),
                             make_entry<chained_fanin>(info, run_chained_fanin)});

}  // namespace
}  // namespace bench
