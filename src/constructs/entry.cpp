// The out-of-line steps that all constructs share.
#include <spdag/per_thread.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

void attend_after_push() noexcept {
  yield();
  serve();
}

void attend() {
  const unobserved paused(observed());
  attend_after_push();
  throw_if_cancelled();
}

bool is_recorded() noexcept { return observed_thread::current().task() != nullptr; }

void attend_and_call(action body) {
  if (running_scheduler() == nullptr) return run_job(current_scheduler(), body);
  if (is_raised()) attend();
  call_with_stack(body);
}

std::uintptr_t thread_key() noexcept { return thread_number(); }

void* allocate_block(std::size_t size, std::size_t alignment) {
  void* memory = thread_env::allocate(size, alignment);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
