#pragma once

#include <new>
#include <spdag/detail/config.hpp>

namespace spdag {
inline namespace v1 {
namespace detail::checker {

/// A global that is made on first use and never destroyed, since accesses come before main() and after it. Only for the
/// thread that has the turn.
template <class T>
class lasting {
 public:
  T& operator*() noexcept { return *(SPDAG_LIKELY(made_ != nullptr) ? made_ : made_ = ::new (room_) T()); }
  T* operator->() noexcept { return &**this; }

 private:
  T* made_ = nullptr;
  alignas(T) unsigned char room_[sizeof(T)] = {};
};

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
