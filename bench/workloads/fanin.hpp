// The two benchmarks of Acar, Ben-David and Rainey (figures 6 and 7), and a mixture of them.
#pragma once

#include <atomic>

#include "workload.hpp"

namespace bench {

/// The leaves of a fan-in. Counting each would be a contended counter of its own, so one in 1,024 proves the walk.
class leaves {
 public:
  struct range {
    std::uint32_t first;
    std::uint32_t count;

    range left() const { return {first, count / 2}; }
    range right() const { return {first + count / 2, count - count / 2}; }
  };

  explicit leaves(const settings& given) : count_(static_cast<std::uint32_t>(given.size)), work_(given.work) {}

  range all() const { return {0, opaque(count_)}; }

  /// Does the work of `part` if it is a single leaf.
  bool visit(range part) {
    if (part.count > 1) return false;
    for (std::uint64_t step = 0, state = part.first; step < work_; ++step)
      state = opaque(state * 0x9e3779b97f4a7c15 + 1);
    if (part.first % stride == 0) marks_ += part.first / stride + 1;
    return true;
  }

  void visit_all(range part) {
    if (visit(part)) return;
    visit_all(part.left());
    visit_all(part.right());
  }

  void check() const {
    const std::uint64_t marked = (std::uint64_t{count_} + stride - 1) / stride;
    expect_equal(marks_.load(), marked * (marked + 1) / 2);
  }

 private:
  static constexpr std::uint32_t stride = 1024;

  std::uint32_t count_;
  unsigned work_;
  alignas(64) std::atomic<std::uint64_t> marks_{0};
};

/// Every async joins one finish.
struct fanin : leaves {
  static constexpr workload_info info{"fanin", "leaves", {1 << 16, 1 << 21, 10 << 21, 1 << 23}, 1U << 31, 8};
  using leaves::leaves;

  void spread(serial::scope /*scope*/, range part) { visit_all(part); }

  template <class Scope>
  void spread(Scope scope, range part) {
    if (visit(part)) return;
    scope.async([this, half = part.left()](auto /*runtime*/, auto same) { this->spread(same, half); });
    scope.async([this, half = part.right()](auto /*runtime*/, auto same) { this->spread(same, half); });
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](auto r) { r.finish([&](auto scope) { spread(scope, all()); }); });
  }
};

/// Every pair of asyncs has a finish of its own.
struct indegree2 : leaves {
  static constexpr workload_info info{"indegree2", "leaves", {1 << 16, 1 << 21, 10 << 21, 1 << 23}, 1U << 31, 8};
  using leaves::leaves;

  void spread(serial /*runtime*/, range part) { visit_all(part); }

  template <class Runtime>
  void spread(Runtime runtime, range part) {
    if (visit(part)) return;
    flat_finish(runtime, [&](auto scope) {
      scope.async([this, half = part.left()](auto r, auto /*scope*/) { this->spread(r, half); });
      scope.async([this, half = part.right()](auto r, auto /*scope*/) { this->spread(r, half); });
    });
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](auto r) { spread(r, all()); });
  }
};

/// A fan-in whose leaves are chains: each waits for one empty task before it does its work. spdag runs this on explicit
/// vertices.
struct chained_fanin : leaves {
  static constexpr workload_info info{"chained_fanin", "leaves", {1 << 14, 1 << 20, 10 << 20, 1 << 23}, 1U << 31, 8};
  using leaves::leaves;

  void spread(serial /*runtime*/, serial::scope /*scope*/, range part) { visit_all(part); }

  template <class Runtime, class Scope>
  void spread(Runtime runtime, Scope scope, range part) {
    if (part.count == 1) flat_finish(runtime, [](auto link) { link.async([](auto /*runtime*/, auto /*scope*/) {}); });
    if (visit(part)) return;
    scope.async([this, half = part.left()](auto r, auto same) { this->spread(r, same, half); });
    scope.async([this, half = part.right()](auto r, auto same) { this->spread(r, same, half); });
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](auto r) { r.finish([&](auto scope) { spread(r, scope, all()); }); });
  }
};

}  // namespace bench
