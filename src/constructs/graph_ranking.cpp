#include "constructs/graph_ranking.hpp"

#include <algorithm>
#include <numeric>

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// The steps, with each after all that precede it.
std::vector<node_index> steps_in_order(const graph_plan& plan) {
  std::vector<node_index> order{plan.root()};
  order.reserve(plan.step_count());
  std::vector<std::uint8_t> arrived(plan.step_count());
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (const node_index next : plan.successors_of(order[done])) {
      if (++arrived[next] == plan.inputs_of(next)) order.push_back(next);
    }
  }
  assert(order.size() == plan.step_count());
  return order;
}

/// For each step, the cost of the costliest path that begins with it.
std::vector<double> costs_ahead(const graph_plan& plan, const std::vector<double>& costs) {
  const std::vector<node_index> order = steps_in_order(plan);
  std::vector<double> ahead(order.size());
  std::for_each(order.rbegin(), order.rend(), [&](node_index index) {
    for (const node_index next : plan.successors_of(index)) ahead[index] = std::max(ahead[index], ahead[next]);
    if (index < costs.size()) ahead[index] += costs[index];
  });
  return ahead;
}

}  // namespace

ranked_nodes::ranked_nodes(const graph_plan& plan, const std::vector<double>& costs)
    : by_rank_(plan.root()), rank_of_(plan.root()) {
  assert(!by_rank_.empty());
  const std::vector<double> ahead = costs_ahead(plan, costs);
  std::iota(by_rank_.begin(), by_rank_.end(), node_index{0});
  std::stable_sort(by_rank_.begin(), by_rank_.end(), [&](node_index a, node_index b) { return ahead[a] > ahead[b]; });
  for (std::uint32_t rank = 0; rank < by_rank_.size(); ++rank) rank_of_[by_rank_[rank]] = rank;
  std::size_t width = by_rank_.size();
  do {
    width = (width + word_bits - 1) / word_bits;
    levels_.emplace_back(width);
  } while (width > 1);
}

void ranked_nodes::clear() noexcept {
  while (levels_.back()[0] != 0) take_first();
}

void ranked_nodes::add(node_index node) noexcept {
  std::uint32_t bit = rank_of_[node];
  for (std::vector<word>& level : levels_) {
    word& bits = level[bit / word_bits];
    if (std::exchange(bits, bits | word{1} << bit % word_bits) != 0) break;
    bit /= word_bits;
  }
}

node_index ranked_nodes::take_first() noexcept {
  assert(levels_.back()[0] != 0);
  std::uint32_t rank = 0;
  std::for_each(levels_.rbegin(), levels_.rend(), [&](const std::vector<word>& level) {
    rank = rank * word_bits + static_cast<std::uint32_t>(__builtin_ctzll(level[rank]));
  });
  std::uint32_t bit = rank;
  for (std::vector<word>& level : levels_) {
    word& bits = level[bit /= word_bits];
    bits &= bits - 1;  // The bit that was found is the lowest.
    if (bits != 0) break;
  }
  return by_rank_[rank];
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
