// A worker's tasks: the far end of its private deque, its public list, and the lock that guards both.
//
// Work leaves the deque in one way only, by *promotion* to the public list. The owner promotes when a thief asks, and
// before it switches fibers. If the owner does not answer, the thief *seizes* the deque and promotes all of it itself.
//
// Invariant: entries are promoted oldest first and under the lock, and each is fit to run elsewhere before the lock is
// released. `base_` is the scope of the oldest private entry, and moves up at each finish marker. After a seizure the
// entries from `seized_` down are no longer the owner's, and it drops them as soon as it takes the lock.
#pragma once

#include <algorithm>
#include <mutex>
#include <spdag/detail/deque.hpp>

#include "platform/sanitizer.hpp"
#include "platform/spin_lock.hpp"
#include "scheduler/attention.hpp"
#include "scheduler/public_list.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// What promotion means for each kind of task is up to a `Promoter`; see promoter.hpp.
template <class Scope>
class work_queue {
 public:
  using entry_type = typename Scope::entry_type;
  using job_type = typename Scope::job_type;

  explicit work_queue(private_deque<entry_type>& deque) noexcept : limit(deque.limit), deque_(deque) {}

  attention limit;

  // The owner's operations.

  /// Takes the lock, and drops whatever a thief has seized. At most the newest entry is left of a seized deque.
  std::unique_lock<spin_lock> lock_as_owner() noexcept {
    std::unique_lock guard(lock_);
    spared_since_ = {};
    if (SPDAG_LIKELY(seized_ == nullptr)) return guard;
    assert(deque_.is_raised());
    if (entry_type* top = deque_.newest(); top == std::exchange(seized_, nullptr)) {
      deque_.set_top(nullptr);
    } else {
      top->below = nullptr;
    }
    return guard;
  }

  /// Pushes an entry that may be in the memory of one that a thief has seized, run and freed. Seized entries are known
  /// by their addresses, so they have to be dropped first. The caller goes on to check the limit.
  SPDAG_INLINE void push(entry_type& entry) noexcept {
    if (SPDAG_UNLIKELY(deque_.is_raised())) lock_as_owner();
    deque_.push(entry);
  }

  /// Pops the newest entry if `is_wanted` accepts its address. Null if not, or if there is none.
  template <class Predicate>
  entry_type* pop_if(Predicate is_wanted) noexcept {
    const auto guard = lock_as_owner();
    entry_type* top = deque_.newest();
    if (top == nullptr || !is_wanted(top)) return nullptr;
    deque_.set_top(top->below);
    return top;
  }

  /// Takes a branch back from the deque or the public list. False if another fiber has it.
  bool take_back(entry_type& branch) noexcept {
    const auto guard = lock_as_owner();
    // The first callable of the fork may have left loose tasks above the branch.
    for (entry_type *above = nullptr, *entry = deque_.newest(); entry != nullptr;
         above = std::exchange(entry, entry->below)) {
      if (entry != &branch) continue;
      above != nullptr ? void(above->below = branch.below) : deque_.set_top(branch.below);
      return true;
    }
    if (branch.home == nullptr) return false;
    public_.remove(branch);
    return true;
  }

  /// Nobody needs waking for these tasks: each was announced when it was pushed, or seen by whoever has slept since.
  template <class Promoter>
  void promote_all(Promoter promoter) noexcept {
    if (deque_.newest() == nullptr) return;
    const auto guard = lock_as_owner();
    promote_own(promoter, false);
  }

  /// Lowers the limit, and answers the thieves and sleepers that raised it.
  template <class Promoter, class IdleSet>
  void serve(Promoter promoter, IdleSet& idle) noexcept {
    auto guard = lock_as_owner();
    const job_type& work = base_->its_job();
    const unsigned reasons = limit.lower();
    const bool is_awaited = (reasons & attention::sleeper_asks) != 0 && idle.is_awaited(work);
    const std::size_t before = public_.size();
    if ((reasons & attention::stays_eager) != 0 || promoter.must_share_all(*base_)) {
      promote_own(promoter, false);
    } else if (is_awaited || (reasons & attention::thief_asks) != 0) {
      promote_own(promoter, true);
    }
    const bool has_promoted = public_.size() != before;
    if (has_promoted && (reasons & attention::stays_eager) != 0) promoter.deal(public_);
    const bool has_public = public_.size() != 0;
    guard.unlock();
    // A thief may have moved the task that the sleeper missed to the public list, so that list counts as well.
    if (is_awaited && has_public) idle.announce(work);
    if (is_awaited && (!has_promoted || !has_public)) limit.raise(attention::sleeper_asks);
  }

  /// Has later entries belong to `next`, and returns the scope that they would have belonged to.
  Scope* rebase(Scope* next) noexcept {
    const auto guard = lock_as_owner();
    assert(deque_.newest() == nullptr);
    return std::exchange(base_, next);
  }

  /// The same for a scope that may be of another job.
  template <class IdleSet>
  Scope* enter(Scope* next, const IdleSet& idle) noexcept {
    // Outside a job the deque is empty and has been since the lock was last held, so no thief is reading the base.
    Scope* previous = is_in_job() ? rebase(next) : std::exchange(base_, next);
    // Only entering has to be ordered before the look at the sleepers.
    if (next == nullptr) is_in_job_.store(false, std::memory_order_relaxed);
    if (next != nullptr && previous == nullptr) is_in_job_.store(true);
    // A sleeper's request may have been dropped in another job, or made before this thread came.
    if (next != nullptr && idle.anyone_sleeps()) limit.raise(attention::sleeper_asks);
    return previous;
  }

  Scope& base() const noexcept {
    assert(deque_.newest() == nullptr);  // Otherwise a thief could be moving it.
    return *base_;
  }

  // Any thread's operations.

  /// An owner that is in no job has nothing private, and looks for sleepers when it enters one.
  bool is_in_job() const noexcept { return is_in_job_.load(); }

  /// Whether a thief's visit may be worth its while. An owner that holds the lock may be about to deal what is there.
  bool may_have_work() const noexcept {
    return public_.size() != 0 ? !lock_.is_held() : !limit.is_eager() && deque_.top.load() != nullptr;
  }

  std::size_t public_size() const noexcept { return public_.size(); }

  void publish(entry_type& added, Scope& home) noexcept {
    const std::lock_guard guard(lock_);
    public_.add(added, home);
  }

  /// See public_list::take.
  template <class Select>
  typename Scope::taken take(list_end from, const job_type* bound, Select select) noexcept {
    if (public_.size() == 0) return {};
    const std::lock_guard guard(lock_);
    return public_.take(from, bound, select);
  }

  /// The same from the oldest end, by a thief. It gives up rather than queue behind others for the lock.
  template <class Select>
  typename Scope::taken try_steal(const job_type* bound, Select select) noexcept {
    if (public_.size() == 0 || !lock_.try_lock()) return {};
    const std::lock_guard guard(lock_, std::adopt_lock);
    return public_.take(list_end::oldest, bound, select);
  }

  /// Takes the newest public bundle of `home`, or returns null.
  entry_type* take_bundle(Scope& home) noexcept {
    const std::lock_guard guard(lock_);
    if (home.bundles == 0) return nullptr;
    entry_type* bundle = home.newest;
    while (bundle->type->kind != task_kind::loose) bundle = bundle->older;
    public_.remove(*bundle);
    return bundle;
  }

  /// Whether there is a task, public or private, that a thread confined to `bound` may run.
  bool has_work(const job_type* bound) noexcept {
    if (!is_in_job() && public_.size() == 0) return false;
    const std::lock_guard guard(lock_);
    return public_.has_task_within(bound) || has_private_work(bound);
  }

  /// By a thief: has the private entries promoted, if `select` would take them. True if that took a seizure.
  template <class Promoter, class Select, class CanStop>
  bool request(Promoter promoter, const job_type* bound, Select select, CanStop can_stop) noexcept {
    if (limit.is_pending(attention::thief_asks) || !lock_.try_lock()) return false;
    std::unique_lock guard(lock_, std::adopt_lock);
    if (!has_private_work(bound) || select(*base_) != selection::take) return false;
    const std::size_t offered = public_.size();
    guard.unlock();
    return limit.ask_or_seize([&] { return public_.size() != offered || can_stop(); },
                              [&] { return seize(promoter, bound); });
  }

 private:
  bool has_private_work(const job_type* bound) const noexcept {
    return seized_ == nullptr && deque_.top.load() != nullptr && base_->is_within(bound);
  }

  template <class Promoter>
  bool seize(Promoter& promoter, const job_type* bound) noexcept {
    const std::lock_guard guard(lock_);
    if (!limit.is_pending(attention::thief_asks) || !has_private_work(bound)) return false;
    if (promoter.spares_owner(*base_, spared_since_)) return false;
    limit.freeze();
    entry_type* top = deque_.top.load(std::memory_order_acquire);  // Pairs with private_deque::set_top.
    sanitizer::acquire(&deque_.top);
    // The owner may have begun to throw meanwhile, so only this second look counts.
    if (top == nullptr || top == deque_.busy() || promoter.spares_owner(*base_, spared_since_)) return false;
    if (!promoter.may_seize(*top)) return false;
    promote(seized_ = top, promoter, false);
    return true;
  }

  template <class Promoter>
  void promote_own(Promoter& promoter, bool only_half) noexcept {
    entry_type* oldest_left = promote(deque_.newest(), promoter, only_half);
    oldest_left != nullptr ? void(oldest_left->below = nullptr) : deque_.set_top(nullptr);
  }

  // Promotes the entries from `highest` down, or their older half. Returns the oldest entry that stays private.
  //
  // Taking half keeps the walk at a constant cost for each entry. A run of loose tasks goes in bundles that double in
  // size: the oldest, which are the largest in a recursion, can be stolen singly, and a flat loop's go in bulk.
  template <class Promoter>
  entry_type* promote(entry_type* highest, Promoter& promoter, bool only_half) noexcept {
    entry_type* next = nullptr;
    std::size_t quota = 0;
    for (entry_type* entry = highest; entry != nullptr; entry = entry->below) {
      entry->newer = std::exchange(next, entry);
      if (entry->type->kind != task_kind::marker) ++quota;
    }
    quota = only_half && quota > 0 ? (quota + 1) / 2 : SIZE_MAX;
    for (std::size_t run_length = 0; next != nullptr && quota > 0;) {
      entry_type* entry = std::exchange(next, next->newer);
      const task_kind kind = entry->type->kind;
      if (kind != task_kind::loose) run_length = 0;
      if (kind == task_kind::marker) {
        base_ = &promoter.open_finish(*entry, *base_);
        continue;
      }
      std::size_t size = 1;
      if (kind == task_kind::loose) {
        entry->below = nullptr;
        for (; size < std::min(run_length, quota) && next != nullptr && next->type->kind == task_kind::loose; ++size) {
          entry = std::exchange(next, next->newer);
        }
        run_length += size;
      }
      promoter.prepare(*entry, *base_);
      public_.add(*entry, *base_);
      quota -= size;
    }
    return next;
  }

  private_deque<entry_type>& deque_;
  spin_lock lock_;
  public_list<Scope> public_;
  atomic<bool> is_in_job_{false};
  Scope* base_ = nullptr;
  entry_type* seized_ = nullptr;
  // When a thief first declined to seize, since the owner last took the lock.
  std::chrono::steady_clock::time_point spared_since_{};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
