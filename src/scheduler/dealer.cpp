#include "scheduler/promoter.hpp"
#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

bool takes_tasks(std::uintptr_t key) noexcept { return (key & worker::takes_tasks) != 0; }

/// A gift passes by the checks that a worker makes before it takes a task, so none is made while those could fail.
bool may_deal(const scheduler_state& scheduler) noexcept {
  return !scheduler.backlog.is_full() && !scheduler.indices.has_strays();
}

}  // namespace

void dealer::deal(worker& self, public_list<task_scope>& tasks) noexcept {
  // After this long with nothing to deal, a worker is no longer part of the spreading of one loop.
  constexpr std::uint64_t quiet_nanoseconds = 15'000;
  const std::vector<worker*>& residents = self.scheduler->workers.residents();
  const std::uint64_t now = rough_nanoseconds();
  if (now - std::exchange(last_used_, now) > quiet_nanoseconds) reach_ = static_cast<unsigned>(residents.size());
  while (reach_ > 1 && tasks.size() != 0 && may_deal(*self.scheduler)) {
    const unsigned given = reach_ / 2;
    reach_ -= given;
    worker& idle = *residents[(self.slot() + reach_) % residents.size()];
    if (!idle.inlet.try_claim(takes_tasks)) continue;
    const taken_task oldest = tasks.take(list_end::oldest, nullptr, [](const task_scope&) { return selection::take; });
    idle.inlet.fill({nullptr, oldest, given, self.track});
  }
}

bool dealer::deal(worker& self, branch_task& given, unsigned ways) noexcept {
  const std::vector<worker*>& residents = self.scheduler->workers.residents();
  assert(ways >= 2 && ways <= residents.size() && self.observed->task() == nullptr);
  const unsigned kept = ways - ways / 2;
  worker& idle = *residents[(self.slot() + kept) % residents.size()];
  if (!may_deal(*self.scheduler) || !idle.inlet.try_claim(takes_tasks)) return false;
  // The branch may add asyncs to the finish, whose marker therefore has to be promoted first.
  const promoter promoting(self);
  self.queue.promote_all(promoting);
  task_scope& home = self.queue.base();
  promoting.prepare(given, home);
  given.home = nullptr;
  idle.inlet.fill({nullptr, home.hand_out(given), ways / 2, self.track, true});
  set_reach(kept, expects_more_);
  return true;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
