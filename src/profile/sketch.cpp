#include "profile/sketch.hpp"

#include <new>

namespace spdag {
inline namespace v1 {
namespace detail {

group_id sketch::add_group(group_id parent, label_id name) noexcept {
  const std::size_t depth = groups[parent].depth + 1;
  if (groups[parent].is_full || depth == depths || boxes_at_depth[depth] >= most_at_a_depth) return none;
  try {
    groups.push_back({parent, name, depth});
    ++boxes_at_depth[depth];
    return static_cast<group_id>(groups.size() - 1);
  } catch (const std::bad_alloc&) {
    return none;
  }
}

box_id sketch::add_box(group_id home, label_id name, box_id longest_source,
                       const std::vector<box_id>& sources) noexcept {
  group& own = groups[home];
  // The outermost group is drawn whatever its size, with a box for each group within it.
  const std::size_t room = own.depth == 0 ? most_drawn / 2 - 1 : most_drawn;
  try {
    if (own.boxes < room && boxes_at_depth[own.depth] < most_at_a_depth) {
      boxes.push_back({home, name, longest_source, sources.empty() ? std::vector{longest_source} : sources});
      ++own.boxes;
      ++boxes_at_depth[own.depth];
      return static_cast<box_id>(boxes.size() - 1);
    }
  } catch (const std::bad_alloc&) {  // The picture is only coarser for it.
  }
  own.is_full = true;
  return none;
}

effort sketch::total() const noexcept {
  effort sum;
  for (const box& each : boxes) sum += each.done;
  return sum;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
