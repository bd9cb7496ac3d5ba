// Unbalanced tree search: counts the nodes of a tree that can only be found by walking it.
#pragma once

#include "support/uts_tree.hpp"
#include "workload.hpp"

namespace bench {

using example::uts_tree;

struct tree_search {
  long count(serial runtime, const uts_tree::node& parent) const {
    long nodes = 1;
    for (int i = 0, children = tree.children(parent); i < children; ++i)
      nodes += count(runtime, uts_tree::child(parent, i));
    return nodes;
  }

  template <class Runtime>
  long count(Runtime runtime, const uts_tree::node& parent) const {
    const int children = tree.children(parent);
    if (children == 0) return 1;
    return 1 +
           runtime.sum(children, [this, &parent](auto r, int i) { return this->count(r, uts_tree::child(parent, i)); });
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](auto r) { result = count(r, tree.root()); });
  }

  void check() const {
    if (tree.published_nodes != 0) return expect_equal(result, tree.published_nodes);
    long expected = 0;
    for (std::vector pending{tree.root()}; !pending.empty(); ++expected) {
      const uts_tree::node parent = pending.back();
      pending.pop_back();
      for (int i = tree.children(parent); i-- > 0;) pending.push_back(uts_tree::child(parent, i));
    }
    expect_equal(result, expected);
  }

  uts_tree tree;
  long result = -1;
};

struct uts : tree_search {
  static constexpr workload_info info{"uts", "depth (10 is T1, 13 is T1L)", {7, 10, 12, 13}, 16, 6};

  explicit uts(const settings& given)
      : tree_search{given.size == 10   ? uts_tree::t1()
                    : given.size == 13 ? uts_tree::t1l()
                                       : uts_tree::geometric(static_cast<int>(given.size), 19, 0)} {}
};

/// It has no cut-off: a subtree is as likely to be large at one depth as at any other.
struct uts_binomial : tree_search {
  static constexpr workload_info info{"uts_binomial", "tree (2 is T3, 3 is T3L)", {1, 2, 3, 3}, 3};

  explicit uts_binomial(const settings& given)
      : tree_search{given.size == 2   ? uts_tree::t3()
                    : given.size == 3 ? uts_tree::t3l()
                                      : uts_tree::binomial(2000, 0.12, 8, 42, 0)} {}
};

}  // namespace bench
