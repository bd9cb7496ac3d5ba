// How a coroutine's result reaches its parent's variable.
#pragma once

#include <spdag/detail/coro_frame.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class T>
struct destination {
  template <bool MayConvert>
  SPDAG_INLINE void put(T&& value, bool converts) const {
    if (MayConvert && converts) return convert(slot, std::move(value));
    if constexpr (std::is_move_assignable_v<T>) *static_cast<T*>(slot) = std::move(value);
  }

  void* slot;
  void (*convert)(void* to, T&& value);  ///< Set if the slot is not a T.
};

/// Like std::optional, but with no flag to keep for a value that needs no destructor.
template <class T>
struct trivial_result {
  template <class U>
  SPDAG_INLINE void emplace(U&& result) {
    ::new (static_cast<void*>(&room)) T(std::forward<U>(result));
  }
  T& operator*() noexcept { return room.get(); }

  uninitialized<T> room;
};

template <class T>
class promise_result : public coro_frame {
 public:
  using coro_frame::coro_frame;

  template <class Slot>
  SPDAG_INLINE void aim_at(Slot& target) noexcept {
    where_.slot = std::addressof(target);
    if constexpr (std::is_same_v<Slot, std::optional<T>>) {
      where_.convert = [](void* to, T&& value) { static_cast<Slot*>(to)->emplace(std::move(value)); };
    } else if constexpr (!std::is_same_v<Slot, T>) {
      where_.convert = [](void* to, T&& value) { *static_cast<Slot*>(to) = std::move(value); };
    }
    if constexpr (!std::is_same_v<Slot, T>) traits |= converts_result;
  }

  template <class U = T>
  SPDAG_INLINE void return_value(U&& result) {
    value_.emplace(std::forward<U>(result));
  }

  template <bool MayConvert>
  SPDAG_INLINE void deliver() {
    where_.template put<MayConvert>(std::move(*value_), has(converts_result));
  }

  late_result* defer() { return new deferred(*this); }

 private:
  struct deferred final : late_result {
    explicit deferred(promise_result& source)
        : where(source.where_), converts(source.has(converts_result)), value(std::move(*source.value_)) {}
    void deliver() override { where.template put<true>(std::move(value), converts); }

    destination<T> where;
    bool converts;
    T value;
  };

  destination<T> where_;
  std::conditional_t<std::is_trivially_destructible_v<T>, trivial_result<T>, std::optional<T>> value_;
};

template <>
class promise_result<void> : public coro_frame {
 public:
  using coro_frame::coro_frame;

  static void return_void() noexcept {}
  template <bool MayConvert>
  static void deliver() noexcept {}
  static late_result* defer() noexcept { return nullptr; }
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
