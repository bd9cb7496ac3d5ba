// Promotion: the one way in which work leaves a private deque.
//
// Invariant: entries are promoted oldest first and under the deque's lock, and each is fit to run elsewhere before the
// lock is released. `base_` is the stake that the oldest private entry belongs to, and moves up at each marker.
#include "scheduler/core.hpp"
#include "scheduler/worker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

std::unique_lock<spin_lock> worker::lock_own() noexcept {
  std::unique_lock guard(lock_);
  control_.reconcile();
  spared_since_ = {};
  return guard;
}

void worker::reconcile() noexcept { lock_own(); }

place worker::vertex_for_bundle(thread_env& promoter) noexcept {
  place& own = base_->vertex;
  if (own.finish == nullptr) own = place::enter(base_->finish->shared.get().counter, promoter);
  return own.spawn(promoter);
}

// Promotes the entries from `highest` down, or their older half. Returns the oldest entry that stays private.
//
// Taking half keeps the walk at a constant cost for each entry. A run of loose tasks goes in bundles that double in
// size: the oldest, which are the largest in a recursion, can be stolen singly, and a flat loop's go in bulk.
task* worker::promote(task* highest, bool only_half, bool unwinding, thread_env& promoter) noexcept {
  task* next = nullptr;
  std::size_t quota = 0;
  for (task* entry = highest; entry != nullptr; entry = entry->below) {
    entry->newer = std::exchange(next, entry);
    if (entry->type->kind != task_kind::marker) ++quota;
  }
  quota = only_half && quota > 0 ? (quota + 1) / 2 : SIZE_MAX;
  std::size_t run_length = 0;
  while (next != nullptr && quota > 0) {
    task* entry = std::exchange(next, next->newer);
    if (entry->type->kind == task_kind::loose) {
      entry->below = nullptr;
      std::size_t size = 1;
      for (; size < std::min(run_length, quota) && next != nullptr && next->type->kind == task_kind::loose; ++size) {
        entry = std::exchange(next, next->newer);
      }
      static_cast<loose_task*>(entry)->ticket = vertex_for_bundle(promoter);
      public_.add(*entry, *base_);
      run_length += size;
      quota -= size;
    } else if (entry->type->kind == task_kind::branch) {
      ::new (static_cast<branch_task*>(entry)->outcome) branch_outcome{unwinding, label_};
      public_.add(*entry, *base_);
      run_length = 0;
      --quota;
    } else {
      auto& scope = static_cast<finish_scope&>(*entry);
      scope.shared.construct_from([&] { return shared_finish(scope, *core_, this, *base_, promoter, unwinding); });
      scope.shared.get().label = label_;
      base_ = &scope.shared.get().own;
      run_length = 0;
    }
  }
  return next;
}

void worker::promote_own(bool only_half) noexcept {
  if (task* oldest = promote(newest(), only_half, unwinds_in_scope(), env)) {
    oldest->below = nullptr;
  } else {
    set_top(nullptr);
  }
}

// Nobody needs waking: these tasks were announced when they were pushed, or seen by whoever has slept since.
void worker::promote_all() noexcept {
  if (is_raised()) serve();
  if (newest() == nullptr) return;
  const auto guard = lock_own();
  promote_own(false);
}

void worker::change_label(label_id name) noexcept {
  if (SPDAG_LIKELY(label_ == name)) return;
  if (newest() != nullptr) promote_all();
  const auto guard = lock_own();
  label_ = name;
}

void worker::serve() noexcept {
  auto guard = lock_own();
  const unsigned reasons = control_.lower();
  const bool awaited = (reasons & sleeper_asks) != 0 && core_->sleepers.is_awaited(*context_.its_job);
  const std::size_t before = public_.size();
  if (unwinds_in_scope() && region::is_cancelled(context_.scopes, false)) {
    promote_own(false);  // A destructor is forking, and thieves are slow to seize now.
  } else if (awaited || (reasons & thief_asks) != 0) {
    promote_own(true);
  }
  const bool promoted = public_.size() != before;
  guard.unlock();
  // A thief may have moved the task that the sleeper missed to the public list, so that list counts as well.
  if (awaited && (promoted || before != 0)) core_->sleepers.announce(*context_.its_job);
  if (awaited && !promoted) control_.raise(sleeper_asks);
  raise_if_needed();
}

void worker::raise_if_needed() noexcept {
  if (level_->has_woken || is_turn_due() || recorded() != nullptr || region::is_cancelled(context_.scopes, false))
    control_.raise();
}

bool worker::reclaim(task& branch) noexcept {
  const auto guard = lock_own();
  if (newest() == &branch) {
    set_top(branch.below);
    return true;
  }
  // The first callable of the fork may have left loose tasks above the branch.
  for (task* above = newest(); above != nullptr; above = above->below) {
    if (above->below != &branch) continue;
    above->below = branch.below;
    return true;
  }
  if (branch.newer == nullptr) return false;
  public_.remove(branch);
  return true;
}

bool worker::reclaim_newest(const task& entry) noexcept {
  const auto guard = lock_own();
  if (newest() != &entry) return false;
  set_top(entry.below);
  return true;
}

loose_task* worker::reclaim_bundle(stake& share) noexcept {
  const std::lock_guard guard(lock_);
  if (share.bundles == 0) return nullptr;
  task* bundle = public_.find(public_list::end::newest, [&](const task& entry) {
    return entry.home == &share && entry.type->kind == task_kind::loose;
  });
  public_.remove(*bundle);
  return static_cast<loose_task*>(bundle);
}

void worker::publish(task& added, stake& home) noexcept {
  const std::lock_guard guard(lock_);
  public_.add(added, home);
}

void worker::mail(task& added, stake& home) noexcept {
  {
    const std::lock_guard guard(lock_);
    mailbox_.add(added, home);
  }
  unpark();
}

task* worker::next_loose_slowly(finish_scope& scope) noexcept {
  yield_to_woken();
  auto guard = lock_own();
  task* entry = newest();
  if (entry == &scope || entry == nullptr) return nullptr;
  set_top(entry->below);
  guard.unlock();
  serve();
  // A pool's invitations are not work, and its participants notice a cancellation themselves.
  if (scope.rule != async_rule::passes_through && !scope.errors.happened() && must_stop()) scope.errors.set_cancelled();
  return entry;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
