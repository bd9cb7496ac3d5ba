#include "scheduler/promoter.hpp"
#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

bool takes_tasks(std::uintptr_t key) noexcept { return (key & worker::takes_tasks) != 0; }

/// A gift passes by a worker's own check of the backlog, so none is made while that could fail.
bool may_deal(const scheduler_state& scheduler) noexcept { return !scheduler.backlog.is_full(); }

/// For a worker whose inlet has been claimed. It waits with a ticket, so only a submitted job can lack room for it.
bool has_room_for(worker& idle, const job& its_job) noexcept {
  return its_job.entry->index_key == 0 || idle.scheduler->indices.admit(idle, its_job);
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
    const taken_task oldest = tasks.take(list_end::oldest, nullptr, [&](const task_scope& scope) {
      return has_room_for(idle, scope.its_job()) ? selection::take : selection::stop;
    });
    idle.inlet.fill({nullptr, oldest, given, self.track});
  }
}

bool dealer::deal(worker& self, branch_task& given, unsigned ways) noexcept {
  const std::vector<worker*>& residents = self.scheduler->workers.residents();
  assert(ways >= 2 && ways <= residents.size() && self.observed->task() == nullptr);
  const unsigned kept = ways - ways / 2;
  worker& idle = *residents[(self.slot() + kept) % residents.size()];
  if (!may_deal(*self.scheduler) || !idle.inlet.try_claim(takes_tasks)) return false;
  if (!has_room_for(idle, *self.context.its_job)) {
    idle.inlet.fill({});
    return false;
  }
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
