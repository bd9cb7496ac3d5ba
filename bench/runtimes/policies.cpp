// The sp-dag paper's benchmarks on explicit vertices, under each in-counter policy, and bare SNZI beside them.
#include <spdag/dag.hpp>
#include <thread>

#include "runtimes/default_scheduler.hpp"
#include "workloads/fanin.hpp"

namespace bench {
namespace {

using spdag::dag::incounter_policy;
using spdag::dag::vertex;

template <bool EachPairJoins>
void spread(vertex& self, leaves& work, leaves::range part) {
  if (work.visit(part)) return;
  const auto split = [&work, part](vertex& parent) {
    parent.spawn([&work, half = part.left()](vertex& child) { spread<EachPairJoins>(child, work, half); },
                 [&work, half = part.right()](vertex& child) { spread<EachPairJoins>(child, work, half); });
  };
  EachPairJoins ? self.chain(split, [](vertex&) {}) : split(self);
}

/// Threads that arrive at and depart from the leaves of one fixed tree (Ellen and others, figure 10).
class snzi {
 public:
  static constexpr workload_info info{"snzi", "arrives", {200'000, 4'000'000, 40'000'000, 40'000'000}, 1UL << 40};

  explicit snzi(const settings& given) : arrives_(given.size), threads_(given.workers) {}
  snzi(const snzi&) = delete;
  snzi& operator=(const snzi&) = delete;
  ~snzi() { root_.prune(); }

  void run(unsigned depth) {
    std::vector<std::jthread> threads;
    threads.reserve(threads_);
    for (unsigned index = 0; index < threads_; ++index) {
      threads.emplace_back([this, depth, index] {
        spdag::detail::thread_env env;
        node* leaf = &root_;
        for (unsigned level = 0; level < depth; ++level) {
          leaf->grow(env);
          leaf = &leaf->children()[index >> level & 1];
        }
        for (std::uint64_t done = index; done < arrives_; done += threads_) {
          leaf->arrive(env);
          if (leaf->depart()) ++early_zeros_;
        }
      });
    }
  }

  /// The root's own unit must be the only one left.
  void check() {
    expect_equal(early_zeros_.load(), 0);
    expect_equal(root_.depart(), true);
  }

 private:
  using node = spdag::detail::snzi_node<spdag::detail::thread_env>;

  std::uint64_t arrives_;
  unsigned threads_;
  std::atomic<int> early_zeros_{0};
  alignas(64) node root_;
};

std::vector<entry> all_policies() {
  std::vector<entry> entries;
  // A policy has a depth if its tree is fixed.
  const auto add = [&](const std::string& name, std::optional<unsigned> depth, auto policy) {
    const runtime_info runtime = on_default_scheduler(name, role::policy);
    entries.push_back(make_entry<fanin>(runtime, [policy](leaves& work, const settings& given) {
      spdag::dag::run([&](vertex& root) { spread<false>(root, work, work.all()); }, policy(given));
    }));
    // As in the paper, a deep tree for each join would take too long.
    if (depth.value_or(0) <= 4) {
      entries.push_back(make_entry<indegree2>(runtime, [policy](leaves& work, const settings& given) {
        spdag::dag::run([&](vertex& root) { spread<true>(root, work, work.all()); }, policy(given));
      }));
    }
    if (depth) {
      entries.push_back(make_entry<snzi>({name, role::policy, [](unsigned) {}, nullptr},
                                         [depth](snzi& work, const settings&) { work.run(*depth); }));
    }
  };
  add("dynamic", std::nullopt, [](const settings& given) {
    return given.threshold == 0 ? incounter_policy() : incounter_policy::dynamic(1.0 / given.threshold);
  });
  add("coin-only", std::nullopt, [](const settings& given) {
    return incounter_policy::coin_only(1.0 / (given.threshold == 0 ? 25 * given.workers : given.threshold));
  });
  add("fetch-add", 0, [](const settings&) { return incounter_policy::fetch_add(); });
  for (const unsigned depth : {2U, 4U, 8U})
    add("fixed-" + std::to_string(depth), depth, [depth](const settings&) { return incounter_policy::fixed(depth); });
  return entries;
}

const registration entries(all_policies());

}  // namespace
}  // namespace bench
