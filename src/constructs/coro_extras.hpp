// What few coroutines need, and the others do not pay for.
#pragma once

#include <spdag/detail/coro_frame.hpp>

#include "observer/observer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// A link in a frame's list, newest first. It lies on the frame stack if the frame was on top of that, else on the
/// heap.
struct coro_extras {
  /// Where an observed frame is in the dag.
  struct frame_points {
    frame_points* above;       ///< The parent's, whose list a thief may be changing.
    bool is_new;               ///< Whether it is a task of its own that has yet to begin.
    dag_point* end = nullptr;  ///< For a fork, where the children of its parent meet.
    point_ptr at = nullptr;
    point_ptr children = nullptr;
  };

  /// Throws std::bad_alloc.
  static coro_extras& add(coro_frame& owner, std::size_t payload, bool on_stack);
  static void free_all(coro_frame& owner) noexcept;

  /// Null unless the frame is being observed.
  static frame_points* points_of(const coro_frame& frame) noexcept {
    return frame.has(coro_frame::has_extras) ? frame.extras->points : nullptr;
  }

  coro_extras* older;
  frame_points* points;  ///< The same in every link, and owned by the oldest.
  bool is_on_stack;
  void* objects = nullptr;
  std::size_t count = 0;
  void (*destroy)(void*, std::size_t) noexcept = nullptr;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
