#pragma once

#include <cstdint>
#include <spdag/detail/function_ref.hpp>

#include "fiber/context.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// A guarded stack that runs one piece of code after another. The object lives at the top of its own mapping.
class stack : private execution_context {
 public:
  /// Code for a stack. It returns the context to continue with, and the stack is free from then on.
  using routine = function_ref<execution_context&()>;

  /// A stack on which each task can count on `reserve` bytes. Throws std::bad_alloc.
  static stack& create(std::size_t reserve);
  void destroy() noexcept;

  /// Saves the caller in `from` and runs `code` here. Returns when something switches to `from`.
  void launch(execution_context& from, routine code) noexcept;

  /// Below this address less than the reserve is left.
  std::uintptr_t limit() const noexcept { return limit_; }

  stack* next_free = nullptr;

 private:
  stack(void* bottom, std::size_t size, std::size_t reserve) noexcept;

  [[noreturn]] static void serve(transfer from) noexcept;

  void* mapping_;
  std::size_t mapped_size_;
  std::uintptr_t limit_;
  const routine* code_ = nullptr;
  execution_context* destroyer_ = nullptr;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
