// The one part of the race checker that a program may name. Linking spdag::check is what turns it on.
#pragma once

/// @addtogroup topic_profiling

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/checked.hpp>

namespace spdag {
inline namespace v1 {
namespace check {

/// Hides from the checker the accesses that are made while it exists, by this task and by the constructs that it runs.
/// Locks and other orderings still count. In other builds it does nothing.
class ignore {
 public:
  // NOLINTBEGIN(modernize-use-equals-default): an object of a trivial class would be an unused variable.
  /// Begins to hide accesses. These objects may nest.
  SPDAG_INLINE ignore() noexcept { SPDAG_IF_CHECKED(detail::checker::change_ignoring(1)); }
  /// Shows accesses to the checker again, unless an outer `ignore` still hides them.
  SPDAG_INLINE ~ignore() { SPDAG_IF_CHECKED(detail::checker::change_ignoring(-1)); }
  // NOLINTEND(modernize-use-equals-default)
  ignore(const ignore&) = delete;
  ignore& operator=(const ignore&) = delete;
};

}  // namespace check
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
