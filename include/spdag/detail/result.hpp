// Results of callables, carried across type-erased calls.
#pragma once

#include <functional>
#include <new>
#include <optional>
#include <spdag/detail/function_ref.hpp>
#include <type_traits>
#include <variant>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class F, class... Args>
using result_t = std::decay_t<std::invoke_result_t<F, Args...>>;

template <class T>
using value_t = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

/// Calls `f`, giving std::monostate for void.
template <class F>
SPDAG_INLINE value_t<result_t<F&>> value_of(F& f) {
  if constexpr (std::is_void_v<result_t<F&>>) {
    f();
    return {};
  } else {
    return f();
  }
}

template <class F, class... Args>
SPDAG_ONE_COPY decltype(auto) call_one_copy(const F f, Args... args) {
  return f(std::move(args)...);
}

/// Calls `f`, whose arithmetic gives a T. A compiler may fuse and round two inlined copies in two ways, so where timing
/// picks the caller they all have to share one. An integer is exact, and needs no such care.
template <class T, class F, class... Args>
SPDAG_INLINE decltype(auto) call_repeatably(const F& f, Args&&... args) {
  if constexpr (std::is_integral_v<T>) {
    return f(std::forward<Args>(args)...);
  } else {
    return call_one_copy(f, std::forward<Args>(args)...);
  }
}

/// Has `runner` call `f`, and returns the result of `f`.
template <class Runner, class F>
result_t<F&> call_through(Runner&& runner, F& f) {
  if constexpr (std::is_void_v<result_t<F&>>) {
    runner(action([&] { f(); }));
  } else {
    std::optional<result_t<F&>> result;
    runner(action([&] { result.emplace(f()); }));
    return std::move(*result);
  }
}

/// Room for a T, whose lifetime the user manages. Making one costs nothing. T may be incomplete if the room is given.
template <class T, std::size_t Size = sizeof(T), std::size_t Alignment = alignof(T)>
class uninitialized {
 public:
  template <class Make>
  void construct_from(Make&& make) {
    static_assert(sizeof(T) <= Size && alignof(T) <= Alignment);
    ::new (static_cast<void*>(bytes_)) T(make());
  }
  T& get() noexcept { return *std::launder(reinterpret_cast<T*>(bytes_)); }
  void destroy() noexcept { get().~T(); }

 private:
  alignas(Alignment) unsigned char bytes_[Size];
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
