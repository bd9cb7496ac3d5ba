#pragma once

#include <cstdint>
#include <spdag/detail/config.hpp>
#include <type_traits>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Signature>
class function_ref;

/// Refers to a callable, which must outlive it.
template <class R, class... Args>
class function_ref<R(Args...)> {
 public:
  template <class F, class = std::enable_if_t<!std::is_same_v<F, function_ref>>>
  function_ref(const F& f) noexcept
      : target_(&f), call_([](const void* target, Args... args) -> R {
          return (*static_cast<const F*>(target))(std::forward<Args>(args)...);
        }) {}

  R operator()(Args... args) const { return call_(target_, std::forward<Args>(args)...); }

  /// A number that is the same for all callables of one type, and seldom for two types.
  std::uintptr_t kind() const noexcept { return reinterpret_cast<std::uintptr_t>(call_); }

 private:
  const void* target_;
  R (*call_)(const void*, Args...);
};

using action = function_ref<void()>;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
