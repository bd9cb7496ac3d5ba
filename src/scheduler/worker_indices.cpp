#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

bool worker_indices::admit(worker& self, const job& its_job) noexcept {
  const job* entry = its_job.entry;
  if (entry->caller != nullptr) return entry->caller == &self || take_ticket(self);
  const std::uint64_t key = entry->index_key;
  if (key == 0 || reserve(self, key)) return true;
  // A nested run may be waiting for this very task, and its own thread cannot start it.
  return entry->stand_ins != 0;
}

// Without memory the task starts with no claim, and gets the error if it asks.
bool worker_indices::reserve(worker& self, std::uint64_t key) noexcept {
  if (self.held.next.key == key) return true;
  give_back(self.held.next);
  try {
    self.held.next = claim_for(self, key);
  } catch (const std::bad_alloc&) {
    return true;
  }
  return self.held.next.key != 0;
}

void worker_indices::begin_task(worker& self, const job& its_job) noexcept {
  // Mail and lent tasks start without having been admitted.
  const std::uint64_t key = its_job.entry->index_key;
  // A claim may be left from a steal that failed, and would keep others out of that job for as long as this task runs.
  if (key == 0) return give_back(self.held.next);
  if (reserve(self, key)) self.fibers.running().index = std::exchange(self.held.next, {});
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
  if (entry->caller != nullptr) {
    if (take_ticket(self)) return self.held.number;  // Only a coroutine that chose its worker can have none yet.
  } else {
    index_claim& own = self.fibers.running().index;
    if (own.key != 0) return own.index;
    if (std::uint64_t none = 0; entry->index_key == none) entry->index_key.compare_exchange_strong(none, ++last_key_);
    own = claim_for(self, entry->index_key);
    if (own.key != 0) return own.index;
  }
  throw usage_error(
      "spdag: worker_index has no index left, since a nested run that waits, or resume_on, has brought more threads "
      "to this job than there are workers");
}

void worker_indices::release(index_claim claim) noexcept {
  if (claim.is_stray) --strays_;
  index_state& state = indices_[claim.index];
  const std::lock_guard guard(state.lock);
  const auto found = state.holders.find(claim.key);
  assert(found != state.holders.end());
  if (--found->second.tasks == 0) state.holders.erase(found);
}

bool worker_indices::is_stand_in(const worker& self) const noexcept { return self.thread_index >= indices_.size(); }

const worker* worker_indices::holder_of(index_claim claim) noexcept {
  index_state& state = indices_[claim.index];
  const std::lock_guard guard(state.lock);
  const auto found = state.holders.find(claim.key);
  return found != state.holders.end() ? found->second.thread : nullptr;
}

// The index that the thread has already, or else its default one if that is free, or else any that is.
std::optional<unsigned> worker_indices::find_for(const worker& self, std::uint64_t key) noexcept {
  std::optional<unsigned> free;
  for (unsigned index = 0; index < indices_.size(); ++index) {
    const worker* thread = holder_of({key, index});
    if (thread == &self) return index;
    if (thread == nullptr && (!free || index == (self.thread_index + 1) % indices_.size())) free = index;
  }
  return free;
}

// The result is empty if other threads have all the indices.
index_claim worker_indices::claim_for(const worker& self, std::uint64_t key) {
  const auto usual = static_cast<unsigned>((self.thread_index + 1) % indices_.size());
  for (bool is_in_dispute = strays_ != 0 || is_stand_in(self);; is_in_dispute = true) {
    const std::optional<unsigned> index = is_in_dispute ? find_for(self, key) : usual;
    if (!index) return {};
    index_state& state = indices_[*index];
    const std::lock_guard guard(state.lock);
    holder& found = state.holders.try_emplace(key, holder{&self}).first->second;
    if (found.thread != &self) continue;
    ++found.tasks;
    const bool is_stray = is_stand_in(self) || *index != usual;
    if (is_stray) ++strays_;
    return {key, *index, is_stray};
  }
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
