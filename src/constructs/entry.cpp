// The out-of-line steps that all constructs share.
#include <spdag/detail/block.hpp>
#include <spdag/per_thread.hpp>

#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

void attend() {
  worker& self = worker::here();
  const off_the_clock paused(self.recorded());
  self.attend();
  self.throw_if_cancelled();
}

bool is_recorded() noexcept { return strand::current() != nullptr; }

void attend_after_push() noexcept { worker::here().attend(); }

void attend_and_call(action body) {
  worker* self = worker::current();
  if (self == nullptr) return core::current().run_job(body);
  if (self->is_raised()) attend();
  self->is_stack_low() ? self->hop(body) : body();
}

std::uintptr_t thread_key() noexcept { return reinterpret_cast<std::uintptr_t>(&spdag_v1_worker); }

void* allocate_block(std::size_t size, std::size_t alignment) {
  void* memory = thread_env::allocate(size, alignment);
  if (memory == nullptr) throw std::bad_alloc();
  // This may be the memory of a task that a thief has seized and freed, and the deque compares addresses.
  if (worker* self = worker::current(); self != nullptr && self->is_raised()) self->reconcile();
  return memory;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
