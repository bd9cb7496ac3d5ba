#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

bool worker_indices::admit(worker& self, const job& its_job) noexcept {
  const job* entry = its_job.entry;
  if (entry->caller != nullptr) return entry->caller == &self || take_ticket(self);
  if (!has_strays() && !is_stand_in(self)) return true;
  // A nested run may be waiting for this very task, and its own thread cannot start it.
  return entry->stand_ins != 0 || find_for(self, entry);
}

bool worker_indices::take_ticket(worker& self) noexcept {
  const auto count = static_cast<unsigned>(indices_.size() - 1);
  // Each resident tries its own number first, and so stays off the cache lines of the others.
  for (unsigned tried = 0; self.held.number == 0 && tried < count; ++tried) {
    const unsigned number = 1 + (self.thread_index + tried) % count;
    std::atomic<bool>& is_held = indices_[number].is_ticket_held;
    if (!is_held && !is_held.exchange(true)) self.held.number = number;
  }
  return self.held.number != 0;
}

unsigned worker_indices::find(worker& self) {
  const job* entry = self.context.its_job->entry;
  if (entry->caller == &self) return 0;
  std::optional<index_claim>& own = self.fibers.running().index;
  if (entry->caller != nullptr) {
    if (take_ticket(self)) return self.held.number;  // Only a coroutine that chose its worker can have none yet.
  } else {
    for (bool is_in_dispute = has_strays() || is_stand_in(self); !own; is_in_dispute = true) {
      const std::optional<unsigned> index = is_in_dispute ? find_for(self, entry) : worker_number();
      if (!index) break;
      if (!try_claim(self, {entry, *index})) continue;
      own = index_claim{entry, *index, is_stand_in(self) || *index != worker_number()};
      if (own->is_stray) ++strays_;
    }
    if (own) return own->index;
  }
  throw usage_error(
      "spdag: worker_index has no index left, since a nested run that waits, or resume_on, has brought more threads "
      "to this job than there are workers");
}

void worker_indices::give_back(index_claim claim) noexcept {
  if (claim.is_stray) --strays_;
  index_state& state = indices_[claim.index];
  const std::lock_guard guard(state.lock);
  const auto found = state.holders.find(claim.entry);
  assert(found != state.holders.end());
  if (--found->second.tasks == 0) state.holders.erase(found);
}

bool worker_indices::is_stand_in(const worker& self) const noexcept { return self.thread_index >= indices_.size(); }

const worker* worker_indices::holder_of(index_claim claim) noexcept {
  index_state& state = indices_[claim.index];
  const std::lock_guard guard(state.lock);
  const auto found = state.holders.find(claim.entry);
  return found != state.holders.end() ? found->second.thread : nullptr;
}

// The index that the thread has already, or else its default one if that is free, or else any that is.
std::optional<unsigned> worker_indices::find_for(const worker& self, const job* entry) noexcept {
  std::optional<unsigned> free;
  for (unsigned index = 0; index < indices_.size(); ++index) {
    const worker* thread = holder_of({entry, index});
    if (thread == &self) return index;
    if (thread == nullptr && (!free || index == (self.thread_index + 1) % indices_.size())) free = index;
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
