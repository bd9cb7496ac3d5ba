#pragma once

#include <cxxabi.h>

#include <spdag/version.hpp>

// LLVM's runtime exports this function of the ABI, but its header does not declare it.
#ifdef _LIBCPPABI_VERSION
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
namespace __cxxabiv1 {
struct __cxa_eh_globals;
extern "C" __cxa_eh_globals* __cxa_get_globals();
}  // namespace __cxxabiv1
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
#endif

namespace spdag {
inline namespace v1 {
namespace detail {

/// A thread's record of caught and flying exceptions, as the Itanium C++ ABI lays it out. Each fiber needs its own, and
/// Boost.Context's switch does not save it.
struct exception_state {
  static exception_state& of_this_thread() noexcept {
    // The function is declared const, which would let the compiler reuse another thread's answer.
    auto* volatile get = &abi::__cxa_get_globals;
    return *reinterpret_cast<exception_state*>(get());
  }

  /// Other threads may ask too; they get a recent answer.
  unsigned in_flight() const noexcept { return __atomic_load_n(&uncaught, __ATOMIC_RELAXED); }

  void assign(const exception_state& next) noexcept {
    caught = next.caught;
    __atomic_store_n(&uncaught, next.uncaught, __ATOMIC_RELAXED);  // Needs no pair, but a thief may be reading it.
  }

  void* caught = nullptr;
  unsigned uncaught = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
