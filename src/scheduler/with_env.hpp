#pragma once

#include <spdag/detail/scope_guard.hpp>

#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Calls `use` with an environment for the dag model, whether or not this thread is a worker of `scheduler`.
template <class Use>
SPDAG_INLINE auto with_env(core& scheduler, Use use) {
  worker* self = worker::current();
  if (SPDAG_LIKELY(self != nullptr && &self->scheduler() == &scheduler)) return use(self->env);
  thread_env visitor;
  visitor.seed = rough_nanoseconds();
  const scope_guard report([&] { scheduler.nodes_made_outside += visitor.nodes.get(); });
  return use(visitor);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
