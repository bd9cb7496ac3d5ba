// Where in the program an access was made.
#pragma once

#include <cstdint>
#include <spdag/detail/config.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail::checker {

/// Return addresses, innermost first.
using backtrace = std::vector<std::uintptr_t>;

/// The calls that one task is in, as the instrumentation reports them.
class call_stack {
 public:
  call_stack() noexcept { first_[0] = {0, 0}; }
  call_stack(const call_stack&) = delete;
  call_stack& operator=(const call_stack&) = delete;
  ~call_stack() {
    if (calls_ != first_) delete[] calls_;
  }

  SPDAG_INLINE bool is_full() const noexcept { return top_ == end_ - 1; }
  /// Needs the turn.
  void grow();

  SPDAG_INLINE void push(std::uintptr_t return_address) noexcept {
    top_[1] = {return_address, (top_->digest << (64 / inner_calls)) + return_address * 0x9e3779b97f4a7c15};
    ++top_;
  }
  /// A coroutine, or a longjmp, can leave more calls than it has entered.
  SPDAG_INLINE void pop() noexcept { top_ -= top_ != calls_ ? 1 : 0; }

  /// A hash of the innermost calls.
  SPDAG_INLINE std::uint64_t digest() const noexcept { return top_->digest; }
  /// A hash of all that trace() gives.
  std::uint64_t full_digest() const noexcept {
    return digest() + (top_ - calls_ > outer_calls ? 3 * calls_[outer_calls].digest : 0);
  }

  /// Leaves out the middle of a deep stack, so that a recursion does not have a trace for each of its calls.
  backtrace trace(std::uintptr_t innermost) const;

 private:
  static constexpr std::ptrdiff_t inner_calls = 8, outer_calls = 8;

  struct call {
    std::uintptr_t return_address;
    std::uint64_t digest;
  };

  call first_[12];
  call* calls_ = first_;  // The first is not a call.
  call* top_ = first_;
  call* end_ = first_ + sizeof first_ / sizeof(call);
};

using site_id = std::uint32_t;

struct site {
  backtrace calls;
  std::uint32_t thread;  ///< The number of the program's thread whose dag this is a part of.
  bool is_submitted;     ///< Whether it is in a future's task or a group's, which no construct encloses.
};

/// These need the turn.
site_id intern_site(std::uintptr_t return_address, const call_stack& calls, std::uint32_t thread, bool is_submitted);
const site& site_of(site_id id) noexcept;

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
