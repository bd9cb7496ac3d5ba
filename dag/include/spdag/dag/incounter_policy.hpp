#pragma once

/// @addtogroup topic_dag

#include <spdag/detail/hide_macros.hpp>

#include <cstddef>
#include <cstdint>
#include <spdag/detail/exceptions.hpp>
#include <spdag/version.hpp>
#include <stdexcept>
#include <string>

namespace spdag {
inline namespace v1 {
namespace detail {
struct incounter_rules;
}  // namespace detail
namespace dag {

/// How a dag counts the unfinished predecessors of a vertex.
///
/// That count is the vertex's in-counter. Many workers would contend for one atomic integer, so a SNZI (scalable
/// non-zero indicator) spreads the count over a tree. The choice affects only speed and memory.
class incounter_policy {
 public:
  /// Chooses the default, which is `dynamic(1.0 / (25 * workers))`.
  incounter_policy() noexcept = default;

  /// A SNZI tree in which a spawn grows a leaf with this probability, and, unless that is 0, always after a steal.
  /// Throws std::invalid_argument outside [0, 1].
  SPDAG_PER_MODE static incounter_policy dynamic(double grow_probability) {
    return {checked(grow_probability), 0, grow_probability != 0};
  }

  /// The rule of Acar, Ben-David and Rainey: a spawn grows a leaf with this probability, and a steal changes nothing.
  /// As with `dynamic`, growth stops at about 1024 + 64 * workers nodes. Throws std::invalid_argument outside [0, 1].
  SPDAG_PER_MODE static incounter_policy coin_only(double grow_probability) {
    return {checked(grow_probability), 0, false};
  }

  /// A SNZI tree with 2^depth leaves, built for each in-counter. Throws std::invalid_argument above depth 20.
  SPDAG_PER_MODE static incounter_policy fixed(unsigned depth) {
    if (depth <= 20) return {0, depth, false};
    SPDAG_THROW(std::invalid_argument("spdag: the depth of a fixed in-counter must be at most 20, not " +
                                      std::to_string(depth)));
  }

  /// One atomic integer.
  static incounter_policy fetch_add() noexcept { return {0, 0, false}; }

 private:
  friend struct detail::incounter_rules;

  incounter_policy(double grow_probability, unsigned depth, bool follows_steals) noexcept
      : grow_probability_(grow_probability), depth_(depth), follows_steals_(follows_steals) {}

  SPDAG_PER_MODE static double checked(double grow_probability) {
    if (grow_probability >= 0 && grow_probability <= 1) return grow_probability;
    SPDAG_THROW(
        std::invalid_argument("spdag: grow_probability must be from 0 to 1, not " + std::to_string(grow_probability)));
  }

  double grow_probability_ = -1;  // Negative until the number of workers is known.
  unsigned depth_ = 0;
  bool follows_steals_ = true;
};

}  // namespace dag
namespace detail {

/// A policy worked out for a number of processors.
struct incounter_rules {
  incounter_rules(dag::incounter_policy policy, unsigned processor_count) noexcept
      : grow_below(static_cast<std::uint64_t>(
            0x1p32 * (policy.grow_probability_ < 0 ? 1 / (25.0 * processor_count) : policy.grow_probability_))),
        is_fixed(policy.depth_ != 0),
        follows_steals(policy.follows_steals_),
        table_leaves(std::size_t{1} << policy.depth_),
        max_nodes(1024 + std::size_t{64} * processor_count),
        nodes_per_sample(2 + processor_count / 8 * std::size_t{4}) {
    // Callers from outside run beside the workers, hence the spare lanes.
    while (!is_fixed && table_leaves < std::size_t{2} * processor_count) table_leaves *= 2;
  }

  std::uint64_t grow_below;  ///< A leaf grows when 32 random bits fall below this.
  bool is_fixed;             ///< Whether the fixed tree is built in advance, and is all that there is.
  bool follows_steals;       ///< Whether a vertex that has changed processor moves to another leaf.
  std::size_t table_leaves;  ///< Of the fixed tree.
  std::size_t max_nodes;     ///< Growth stops at about this.
  std::size_t nodes_per_sample;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
