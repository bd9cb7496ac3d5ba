#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

void dealer::deal(worker& self, public_list<task_scope>& tasks) noexcept {
  // After this long with nothing to deal, a worker is no longer part of the spreading of one loop.
  constexpr std::uint64_t quiet_nanoseconds = 15'000;
  const std::vector<worker*>& residents = self.scheduler->workers.residents();
  const std::uint64_t now = rough_nanoseconds();
  if (now - std::exchange(last_used_, now) > quiet_nanoseconds) reach_ = static_cast<unsigned>(residents.size());
  while (reach_ > 1 && tasks.size() != 0 && !self.scheduler->backlog.is_full()) {
    const unsigned given = reach_ / 2;
    reach_ -= given;
    worker& idle = *residents[(self.slot() + reach_) % residents.size()];
    if (!idle.inlet.try_claim([](std::uintptr_t key) { return (key & worker::takes_tasks) != 0; })) continue;
    const taken_task oldest = tasks.take(list_end::oldest, nullptr, [](const task_scope&) { return selection::take; });
    idle.inlet.fill({nullptr, oldest, given, self.track});
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
