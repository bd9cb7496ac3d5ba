// The top of a recorded dag, in bounded memory. A box is a stretch of one task, and a group is one call of a construct.
//
// Invariant: all work is credited to exactly one box. A task that can get no box of its own goes on in the one that it
// has, and the group that refused it is marked full, so that it is only ever drawn folded.
#pragma once

#include <array>
#include <iosfwd>
#include <vector>

#include "profile/names.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

using box_id = std::uint32_t;
using group_id = std::uint32_t;

struct effort {
  void operator+=(const effort& more) noexcept {
    work += more.work;
    tasks += more.tasks;
  }

  std::int64_t work = 0;
  std::uint64_t tasks = 0;
};

struct sketch {
  static constexpr std::uint32_t none = UINT32_MAX;
  static constexpr std::size_t most_drawn = 120, most_at_a_depth = 1000, depths = 16;

  struct box {
    group_id group;
    label_id label;
    box_id longest_source;  ///< Where the longest path to it comes from.
    std::vector<box_id> sources;
    effort done{};
  };

  struct group {
    group_id parent;
    label_id label;
    std::size_t depth;
    std::size_t boxes = 0;
    bool is_full = false;
  };

  /// Begins with a group and a box, both number 0. Throws std::bad_alloc.
  explicit sketch(label_id name) : boxes{{0, name, none, {}}}, groups{{none, name, 0}} {}

  /// These give `none` if there is no room.
  group_id add_group(group_id parent, label_id name) noexcept;
  box_id add_box(group_id home, label_id name, box_id longest_source, const std::vector<box_id>& sources) noexcept;

  effort total() const noexcept;

  /// `last` ends the critical path.
  void write_dot(std::ostream& out, box_id last, std::string_view title) const;

  std::vector<box> boxes;
  std::vector<group> groups;
  std::array<std::size_t, depths> boxes_at_depth{};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
