// Function shipping, and the finish that waits for it.
#pragma once

/// @addtogroup topic_mpi_work

#include <spdag/detail/hide_macros.hpp>

#include <spdag/finish.hpp>
#include <spdag/mpi/codec.hpp>
#include <spdag/mpi/team.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

using shipped_function = void (*)(mpi::team&, mpi::decoder&);

/// Gives a number that depends on the name and on how many have had that name, and not on any address.
SPDAG_API std::uint64_t register_shipped(const char* name, shipped_function call);
SPDAG_API void ship_encoded(const mpi::team& members, int rank, std::uint64_t type, std::string_view encoded);
SPDAG_API void run_mpi_finish(const mpi::team& members, action body);

/// Each type that the program ships is registered before main, so also on ranks that only receive it.
template <class F>
struct shipped_type {
  static void call(mpi::team& here, mpi::decoder& in) {
    F f = in.get<F>();
    finish([&] { std::move(f)(here); });
  }

  static std::uint64_t id() {
    static const std::uint64_t registered = register_shipped(__PRETTY_FUNCTION__, call);
    static_cast<void>(&at_start);
    return registered;
  }

  static inline const std::uint64_t at_start = id();
};

}  // namespace detail
namespace mpi {

/// Has a copy of `f` called on `rank`, as a task, with a team& that is good for that call and its asyncs. Returns at
/// once.
///
/// A call that is shipped through that team belongs to the same finish as `f`, and any other to the innermost. Throws
/// usage_error if there is none, std::out_of_range for a bad rank, and std::length_error if `f` is too large.
template <class F>
void ship(const team& members, int rank, const F& f) {
  using callable = std::decay_t<F>;
  static_assert(std::is_invocable_v<callable, team&>, "a shipped callable must take a spdag::mpi::team&");
  std::string encoded;
  encoder(encoded).put<callable>(f);
  detail::ship_encoded(members, rank, detail::shipped_type<callable>::id(), encoded);
}

/// Calls `body`, and returns its result once every rank's body, all that they shipped, all that that shipped, their
/// asyncs and their coarray writes have ended. It is collective. Shipped calls run while their rank waits here or in a
/// team's calls.
///
/// If any of them throws, calls not yet started are dropped and every rank throws rank_error. The team stays usable.
/// If `body` returns a reference, the result is a copy. Return a std::ref to avoid that.
template <class F>
detail::result_t<F&> finish(const team& members, F&& body) {
  return detail::call_through([&](detail::action erased) { detail::run_mpi_finish(members, erased); }, body);
}

}  // namespace mpi
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
