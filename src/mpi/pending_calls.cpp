#include "mpi/pending_calls.hpp"

#include <spdag/detail/scope_guard.hpp>

#include "mpi/team_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

void pending_calls::add(std::unique_ptr<pending_call> call, progress_thread& server) {
  pending_call& added = *call;
  if (added.outer != nullptr && !added.outer->awaits_inner_calls())
    throw usage_error("spdag: an asynchronous call began outside a collective call that is under way on its team");
  added.team.hand_early_messages_to(added);
  in_order_.push_back(std::move(call));
  scope_guard undo([&] {
    by_path_.erase(added.id.path);
    in_order_.pop_back();
  });
  by_path_.emplace(added.id.path, &added);
  if (in_order_.size() == 1) server.start([this] { run_all(); });
  undo.dismiss();
  if (added.outer != nullptr) ++added.outer->pending_inner_calls;
}

collective* pending_calls::find(collective_id name) const noexcept {
  const auto found = by_path_.find(name.path);
  return found != by_path_.end() ? found->second : nullptr;
}

// The team may be destroyed as soon as the lock is given up with no call left.
void pending_calls::run_all() noexcept {
  for (mpi_guard guard = lock_mpi(); !in_order_.empty(); wake_pollers()) {
    pending_call& oldest = *in_order_.front();
    guard.unlock();
    oldest.run();
    guard.lock();
    if (oldest.outer != nullptr) --oldest.outer->pending_inner_calls;
    by_path_.erase(oldest.id.path);
    in_order_.pop_front();
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
