#include "observer/observer.hpp"
#include "scheduler/cancel_watch.hpp"
#include "scheduler/worker_table.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

std::atomic<std::uint64_t> changes{1};

}  // namespace

bool cancel_scope::is_cancelled(const cancel_scope* innermost, purpose why) noexcept {
  const std::uint64_t now = 2 * changes;
  const cancel_scope *last = innermost, *outermost_cause = nullptr;
  bool cancelled_at_last = false;
  for (; last != nullptr; last = last->parent_) {
    // A caller that skips has seen a flag, perhaps before the count moved, so it cannot trust an earlier no.
    if (const std::uint64_t known = last->answers_[why]; known >= now && (why != skip || known % 2 == 1)) {
      sanitizer::acquire(&last->answers_);
      program_observer::tell(happening::acquire, &last->answers_);
      cancelled_at_last = known % 2 == 1;
      break;
    }
    if (!last->is_set() || (last->is_shield() && why == poll)) continue;
    if (last->is_shield()) break;
    sanitizer::acquire(const_cast<cancel_flag*>(last->flag_));
    program_observer::tell(happening::acquire, last->flag_);
    outermost_cause = last;
    if (why != peek) last->had_effect_ = true;
  }
  const bool found = cancelled_at_last || outermost_cause != nullptr;
  bool answer = found;
  for (const cancel_scope* each = innermost; each != last; each = each->parent_) {
    if (answer) sanitizer::release(&each->answers_);
    if (answer) program_observer::tell(happening::release, &each->answers_);
    // Answers only grow, so that a slower thread's no cannot replace a yes.
    const std::uint64_t fresh = answer ? now + 1 : now;
    std::uint64_t known = each->answers_[why];
    while (known < fresh && !each->answers_[why].compare_exchange_weak(known, fresh)) {
    }
    if (each == outermost_cause) answer = cancelled_at_last;
  }
  return found;
}

void cancel_scope::join_audience(const cancel_scope* innermost, std::size_t slot) noexcept {
  const cancel_flag::audience own = worker_table::group_of(slot);
  // The flags come first, since another worker of this group stops at a scope that says that it has joined.
  const cancel_scope* last = innermost;
  for (; last != nullptr && (last->joined_ & own) == 0; last = last->parent_) {
    if (!last->is_shield() && last->flag_->add_listener(own)) ++changes;
  }
  for (const cancel_scope* each = innermost; each != last; each = each->parent_) each->joined_ |= own;
}

void cancel_scope::announce_change(const void* flag, cancel_flag::audience listeners) noexcept {
  if (listeners == 0) return;
  ++changes;
  worker_table::raise_in_process(listeners);
  cancel_watch::tell(flag);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
