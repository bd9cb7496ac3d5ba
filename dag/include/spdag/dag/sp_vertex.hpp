// The structure of a series-parallel dag, with no bodies and no scheduler.
//
// Invariant: the in-counter of a finish vertex counts the live vertices whose finish it is. Each operation takes a
// live vertex; a finish vertex becomes ready at the one signal that returns true.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <spdag/dag/incounter.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// A live vertex's place in the dag. It is plain data, and exactly one copy may be used.
template <class Env>
struct sp_vertex {
  incounter<Env>* finish;
  typename incounter<Env>::handles handles;

  /// The only predecessor of a new finish vertex.
  static sp_vertex source(incounter<Env>& fresh) noexcept { return {&fresh, fresh.first()}; }

  /// One more predecessor of a finish vertex that the caller knows not to be ready.
  static sp_vertex enter(incounter<Env>& waiting, Env& env) noexcept { return {&waiting, waiting.enter(env)}; }

  /// Parallel composition: this becomes the left child, and the result is the right one.
  sp_vertex spawn(Env& env) noexcept { return {finish, finish->increment(handles, env)}; }

  /// Serial composition: this becomes the first vertex, and the result is the one that waits for `fresh`.
  sp_vertex chain(incounter<Env>& fresh) noexcept {
    const sp_vertex then = *this;
    *this = source(fresh);
    return then;
  }

  /// Ends this vertex. True if its finish vertex is now ready.
  bool signal() const noexcept { return incounter<Env>::decrement(handles); }
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
