// The ready nodes of a graph that has costs, with the costliest path first.
#pragma once

#include <vector>

#include "constructs/graph_plan.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Not safe for concurrent use. Only the constructor allocates.
class ranked_nodes {
 public:
  /// A path's cost includes that of its first node. Nodes beyond the end of `costs` cost nothing, and ties go to the
  /// node that was added first.
  ranked_nodes(const graph_plan& plan, const std::vector<double>& costs);

  void clear() noexcept;
  void add(node_index node) noexcept;
  /// Only if there is one.
  node_index take_first() noexcept;

 private:
  using word = std::uint64_t;
  static constexpr std::uint32_t word_bits = 64;

  std::vector<node_index> by_rank_;
  std::vector<std::uint32_t> rank_of_;
  // The first level has a bit for each rank. Each other has a bit for each word of the one before, which is set unless
  // that word is zero, and the last is one word. So an operation touches four words for ten million nodes.
  std::vector<std::vector<word>> levels_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
