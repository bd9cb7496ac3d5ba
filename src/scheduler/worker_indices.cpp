#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

bool worker_indices::admits(const worker& self, const job& its_job) noexcept {
  const job* entry = its_job.entry;
  if (entry->caller != nullptr) return entry->caller == &self || self.thread_index < indices_.size() - 1;
  return !is_contested_ || find_for(self, entry);
}

unsigned worker_indices::find(worker& self) {
  const job* entry = self.context.its_job->entry;
  if (entry->caller != nullptr) return worker_number();
  std::optional<index_claim>& own = self.fibers.running().index;
  if (own) return own->index;
  if (self.thread_index >= indices_.size()) is_contested_ = true;
  while (const std::optional<unsigned> index = is_contested_ ? find_for(self, entry) : worker_number()) {
    if (try_claim(self, {entry, *index})) return own.emplace(index_claim{entry, *index}).index;
  }
  throw usage_error(
      "spdag: worker_index has no index left, since tasks that wait inside a nested run have brought more threads to "
      "this job than there are workers");
}

void worker_indices::give_back(index_claim claim) noexcept {
  index_state& state = indices_[claim.index];
  const std::lock_guard guard(state.lock);
  const auto found = state.holders.find(claim.entry);
  assert(found != state.holders.end());
  if (--found->second.tasks == 0) state.holders.erase(found);
}

const worker* worker_indices::holder_of(index_claim claim) noexcept {
  index_state& state = indices_[claim.index];
  const std::lock_guard guard(state.lock);
  const auto found = state.holders.find(claim.entry);
  return found != state.holders.end() ? found->second.thread : nullptr;
}

// The index that the thread has already, or else any that is free.
std::optional<unsigned> worker_indices::find_for(const worker& self, const job* entry) noexcept {
  std::optional<unsigned> free;
  for (unsigned index = 0; index < indices_.size(); ++index) {
    const worker* thread = holder_of({entry, index});
    if (thread == &self) return index;
    if (thread == nullptr && !free) free = index;
  }
  return free;
}

bool worker_indices::try_claim(const worker& self, index_claim claim) {
  index_state& state = indices_[claim.index];
  const std::lock_guard guard(state.lock);
  holder& found = state.holders.try_emplace(claim.entry, holder{&self, 0}).first->second;
  if (found.thread == &self) ++found.tasks;
  return found.thread == &self;
}

}  // namespace detail

unsigned worker_index() {
  detail::worker* self = detail::worker::current();
  if (self == nullptr || self->context.its_job == nullptr)
    throw usage_error("spdag: worker_index was called outside any task");
  return self->scheduler->indices.find(*self);
}

}  // namespace v1
}  // namespace spdag
