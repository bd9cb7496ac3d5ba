#pragma once

#include <spdag/detail/config.hpp>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Calls `f` on leaving the scope, unless dismissed.
template <class F>
class scope_guard {
 public:
  explicit scope_guard(F f) noexcept : f_(std::move(f)) {}
  scope_guard(const scope_guard&) = delete;
  scope_guard& operator=(const scope_guard&) = delete;
  SPDAG_INLINE ~scope_guard() {
    if (armed_) f_();
  }

  void dismiss() noexcept { armed_ = false; }

 private:
  F f_;
  bool armed_ = true;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
