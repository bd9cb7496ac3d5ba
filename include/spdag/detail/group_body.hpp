// The callable of a task_group's task, as plain bytes. Queues hold it by value, so a small one is not allocated.
#pragma once

#include <spdag/detail/block.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// A callable that has to be called exactly once, through any one copy of these bytes.
struct group_body {
  /// Destroys the callable, after running it if `execute` is true.
  void operator()(bool execute) { call(bytes, execute); }

  void (*call)(void* bytes, bool execute);
  alignas(void*) unsigned char bytes[5 * sizeof(void*)];
};

template <class F>
struct SPDAG_PER_MODE group_callable {
  static constexpr bool is_in_place = std::is_trivially_copyable_v<F> && std::is_trivially_move_constructible_v<F> &&
                                      sizeof(F) <= sizeof(group_body::bytes) && alignof(F) <= alignof(void*);

  using held = std::conditional_t<is_in_place, F, F*>;

  /// The part that may throw, or run the user's code.
  template <class G>
  SPDAG_INLINE static held prepare(G&& f) {
    if constexpr (is_in_place) {
      return F(std::forward<G>(f));
    } else {
      return &block_for<F>::make(this_worker(), std::forward<G>(f));
    }
  }

  SPDAG_INLINE static void put(group_body& body, held& prepared) noexcept {
    body.call = call;
    ::new (body.bytes) held(std::move(prepared));
  }

  static void call(void* bytes, bool execute) {
    if constexpr (is_in_place) {
      if (SPDAG_LIKELY(execute)) (*std::launder(static_cast<F*>(bytes)))();
    } else {
      F& f = **std::launder(static_cast<F**>(bytes));
      const scope_guard cleanup([&] { block_for<F>::destroy(f); });
      if (SPDAG_LIKELY(execute)) f();
    }
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
