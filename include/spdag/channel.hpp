#pragma once

/// @addtogroup topic_queues

#include <spdag/detail/hide_macros.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <spdag/detail/channel_core.hpp>
#include <spdag/errors.hpp>
#include <type_traits>
#include <utility>

namespace spdag {
inline namespace v1 {

/// A bounded queue, first in first out, for any number of tasks and plain threads. Its memory follows the number of
/// values in it, and not its capacity. It may be destroyed as soon as a call returns, if no other call is waiting or
/// has yet to take effect.
///
/// A call that has to wait throws `cancelled` if its task is or becomes so, and std::bad_alloc if its worker could not
/// go on. A call that throws, for those reasons or from T's constructor, leaves the channel as it was. T's move
/// constructor and destructor run under the channel's lock, and must not use that channel, nor wait unless the move
/// can throw.
template <class T>
class channel {
  static_assert(std::is_object_v<T> && !std::is_const_v<T> && std::is_move_constructible_v<T>,
                "a channel carries values that can be moved, and no references, constants, arrays or void");

 public:
  /// Makes an empty, open channel that holds at most `capacity` values. Throws std::invalid_argument if `capacity` is
  /// zero or negative. SIZE_MAX is as good as no bound.
  template <class Count, class = std::enable_if_t<std::is_convertible_v<Count, std::size_t>>>
  explicit channel(Count capacity) : core_(signed_count(capacity), !std::is_nothrow_move_constructible_v<T>) {}
  channel(const channel&) = delete;
  channel& operator=(const channel&) = delete;

  /// Waits for room, and moves `value` in. Returns false, with `value` left alone, if the channel is closed first.
  bool push(T&& value) {
    const std::lock_guard guard(core_);
    core_.await_room();
    return put(value);
  }
  /// Waits for room, and adds a copy of `value`. Returns false if the channel is closed first.
  bool push(const T& value) { return push(copy_of(value)); }

  /// Moves `value` in if there is room. Returns false, with `value` left alone, if the channel is full or closed.
  bool try_push(T&& value) {
    const std::lock_guard guard(core_);
    return put(value);
  }
  /// Adds a copy of `value` if there is room. Returns false if the channel is full or closed.
  bool try_push(const T& value) { return try_push(copy_of(value)); }

  /// Waits for a value, and takes the oldest. Gives nothing once the channel is closed and empty.
  std::optional<T> pop() {
    const std::lock_guard guard(core_);
    core_.await_value();
    return take();
  }

  /// Takes the oldest value without waiting, or gives nothing if the channel is empty.
  std::optional<T> try_pop() {
    const std::lock_guard guard(core_);
    return take();
  }

  /// Refuses all further values and ends every wait. The values that are in it can still be popped.
  void close() noexcept {
    const std::lock_guard guard(core_);
    core_.close();
  }

 private:
  template <class Count>
  static std::ptrdiff_t signed_count(Count capacity) noexcept {
    static_assert(!std::is_floating_point_v<Count>, "the capacity of a channel must be an integer");
    if constexpr (std::is_signed_v<Count>) {
      return capacity;
    } else {
      const auto count = static_cast<std::size_t>(capacity);
      return count < PTRDIFF_MAX ? static_cast<std::ptrdiff_t>(count) : PTRDIFF_MAX;
    }
  }

  /// A copy may be slow, so it is made before the lock is taken.
  static T copy_of(const T& value) {
    static_assert(std::is_copy_constructible_v<T>,
                  "this value cannot be copied into a channel, so pass it by std::move");
    return T(value);
  }

  bool put(T& value) {
    if (!core_.takes_value()) return false;
    values_.push_back(std::move(value));
    core_.note_push();
    return true;
  }

  // The value is moved just once, straight into the caller's result, and leaves the channel only if that worked.
  std::optional<T> take() {
    if (core_.is_empty()) return std::nullopt;
    const int before = exceptions_in_flight();
    const detail::scope_guard remove([&] {
      if (exceptions_in_flight() != before) return;
      values_.pop_front();
      core_.note_pop();
    });
    return std::optional<T>(std::in_place, std::move(values_.front()));
  }

  static int exceptions_in_flight() noexcept {
    return std::is_nothrow_move_constructible_v<T> ? 0 : std::uncaught_exceptions();
  }

  detail::channel_core core_;
  std::deque<T> values_;
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
