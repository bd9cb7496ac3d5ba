// What spdag's headers tell the race checker. They are compiled with the program, so the checker sees their accesses as
// it does the user's. Linking spdag::check defines SPDAG_CHECK, and without that all of this is empty.
#pragma once

#include <cstddef>
#include <cstdint>
#include <spdag/detail/result.hpp>
#include <spdag/detail/scope_guard.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {
namespace checker {

class construct;
using iteration_call = void (*)(const void* body, std::uint64_t index, void* result);

// The checker's library defines these.
SPDAG_API void change_ignoring(int by) noexcept;
SPDAG_API void forget(const volatile void* address, std::size_t size) noexcept;
SPDAG_API void keep_for_thread(const volatile void* address, std::size_t size) noexcept;
SPDAG_API construct* begin_loop(const void* in_frame, bool is_signed) noexcept;
SPDAG_API void end_loop(construct* loop) noexcept;
SPDAG_API void iterate(construct* loop, iteration_call call, const void* body, std::uint64_t index, void* result);

}  // namespace checker

#ifdef SPDAG_CHECK
SPDAG_API void attend();

#define SPDAG_IF_CHECKED(...) __VA_ARGS__
inline constexpr bool is_checked = true;

/// Stands in for the body of a loop while that runs, and makes each call a task of its own for the checker.
template <class Index, class Body>
class iterations {
 public:
  explicit iterations(const Body& body) noexcept : body_(body), loop_(checker::begin_loop(this, Index(-1) < 1)) {}
  iterations(const iterations&) = delete;
  iterations& operator=(const iterations&) = delete;
  ~iterations() { checker::end_loop(loop_); }

  result_t<const Body&, Index> operator()(Index index) const {
    // A checked loop is one batch, so this is where it notices a cancellation and lets other jobs run.
    if (index % 16 == 0) attend();
    if constexpr (std::is_void_v<result>) {
      checker::iterate(loop_, call, std::addressof(body_), static_cast<std::uint64_t>(index), nullptr);
    } else {
      uninitialized<result> made;
      checker::forget(&made, sizeof made);
      checker::iterate(loop_, call, std::addressof(body_), static_cast<std::uint64_t>(index), &made);
      const scope_guard cleanup([&] { made.destroy(); });
      return std::move(made.get());
    }
  }

 private:
  using result = result_t<const Body&, Index>;

  static void call(const void* erased, std::uint64_t index, [[maybe_unused]] void* room) {
    const Body& body = *static_cast<const Body*>(erased);
    if constexpr (std::is_void_v<result>) {
      body(static_cast<Index>(index));
    } else {
      static_cast<uninitialized<result>*>(room)->construct_from([&] { return body(static_cast<Index>(index)); });
    }
  }

  const Body& body_;
  checker::construct* const loop_;
};
#else
#define SPDAG_IF_CHECKED(...)
inline constexpr bool is_checked = false;

template <class Index, class Body>
using iterations = const Body&;
#endif

/// Says that memory which spdag recycles itself is about to hold a new object.
SPDAG_INLINE void note_reuse([[maybe_unused]] const volatile void* address,
                             [[maybe_unused]] std::size_t size) noexcept {
  SPDAG_IF_CHECKED(checker::forget(address, size));
}

/// Says that only one thread at a time can reach this memory, or the blocks that it owns, whichever tasks that runs.
SPDAG_INLINE void note_private([[maybe_unused]] const volatile void* address,
                               [[maybe_unused]] std::size_t size) noexcept {
  SPDAG_IF_CHECKED(checker::keep_for_thread(address, size));
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
