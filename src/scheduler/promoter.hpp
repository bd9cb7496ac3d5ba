// What it takes to make a private task fit to run elsewhere. work_queue calls these with the owner's lock held, on the
// owner's thread or on that of a thief that is seizing.
#pragma once

#include "scheduler/worker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// What a promoted branch tells its join.
struct branch_outcome {
  static branch_outcome& of(task& branch) noexcept {
    assert(branch.type->kind == task_kind::branch);
    return *std::launder(reinterpret_cast<branch_outcome*>(static_cast<branch_task&>(branch).outcome));
  }

  std::atomic<bool> shielded;
  label_id label;
  latch ended{};
  uninitialized<std::exception_ptr> error{};  ///< Made by the thief and destroyed by the join.
};
static_assert(sizeof(branch_outcome) <= sizeof(branch_task::outcome));

class promoter {
 public:
  explicit promoter(worker& self) noexcept : owner_(self), env_(self.env), unwinding_(unwinds(self.context)) {}
  promoter(worker& victim, worker& thief) noexcept : owner_(victim), env_(thief.env) {}

  /// For a branch, or for the newest task of a bundle.
  void prepare(task& entry, task_scope& home) const noexcept {
    if (entry.type->kind == task_kind::branch) {
      ::new (static_cast<branch_task&>(entry).outcome) branch_outcome{unwinding_, owner_.observed->label};
      return;
    }
    if (home.vertex.finish == nullptr) home.vertex = place::enter(home.finish->shared.get().counter, env_);
    static_cast<loose_task&>(entry).vertex = home.vertex.spawn(env_);
  }

  /// Returns the scope of the tasks above the marker.
  task_scope& open_finish(task& marker, task_scope& outer) noexcept {
    auto& finish = static_cast<finish_scope&>(marker);
    const cancel_scope* scopes = outer.context.scopes;
    if (marker.type == &detached_finish::its_type) {
      scopes = &static_cast<detached_finish&>(finish).scope;
      unwinding_ = unwinds({outer.context.its_job, scopes});
    }
    finish.shared.construct_from(
        [&] { return shared_finish(finish, &owner_, outer, scopes, env_, unwinding_, owner_.observed->label); });
    return finish.shared.get().own;
  }

  void deal(public_list<task_scope>& tasks) const noexcept { owner_.dealing.deal(owner_, tasks); }

  /// True if a destructor is forking in a cancelled scope. Thieves would be slow to seize, so the owner keeps nothing.
  bool must_share_all(const task_scope& base) const noexcept {
    return unwinding_ && cancel_scope::is_cancelled(base.context.scopes);
  }

  /// Tasks that are seized from an owner that is unwinding have to be shielded, and would then run on in spite of a
  /// cancellation. Such an owner is almost always about to discard them, so the thief gives it time.
  bool spares_owner(const task_scope& base, time_point& since) noexcept {
    unwinding_ = unwinds(base.context);
    if (!must_share_all(base)) return false;
    if (since == time_point{}) since = time_point::clock::now();
    return time_point::clock::now() - since < std::chrono::milliseconds(250);
  }

  /// An owner that is being observed is about to replace a bare branch with one that reports itself.
  bool may_seize(const task& top) const noexcept {
    return owner_.observed->task() == nullptr || top.type->kind != task_kind::branch ||
           top.type == &observed_branch::its_type;
  }

 private:
  bool unwinds(const task_context& context) const noexcept {
    return context.scopes != nullptr && owner_.exceptions->in_flight() > 0;
  }

  worker& owner_;
  thread_env& env_;
  bool unwinding_ = false;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
