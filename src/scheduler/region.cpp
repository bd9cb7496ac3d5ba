// Whether a task is cancelled.
//
// Invariant: a flag changes first, then the count of changes, then every limit. So a verdict of "not cancelled" holds
// until the count moves, and a verdict of "cancelled" holds for good. They keep deep nesting from costing its square.
#include "scheduler/worker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::uint64_t always = UINT64_MAX;

std::atomic<std::uint64_t> changes{1};

/// True if there were any.
bool tell_causes(const region* innermost, bool stop_at_shield) noexcept {
  bool found = false;
  for (const region* each = innermost; each != nullptr; each = each->parent) {
    if (!each->flag) continue;
    if (each->is_shield && stop_at_shield) break;
    if (each->is_shield) continue;
    sanitizer::acquire(const_cast<std::atomic<bool>*>(&each->flag));
    if (!each->had_effect) each->had_effect = true;
    found = true;
  }
  return found;
}

}  // namespace

bool region::is_cancelled(const region* innermost, bool acting) noexcept {
  if (innermost == nullptr) return false;
  const std::uint64_t now = changes;
  const region* decider = innermost;
  while (decider != nullptr && decider->verdict < now && !decider->flag) decider = decider->parent;
  const bool found = decider != nullptr && (decider->verdict == always || (decider->flag && !decider->is_shield));
  // A shield that has just been lifted looks the same as one that stands, but its lifting moves the count.
  for (const region* each = innermost; each != decider; each = each->parent) each->verdict = found ? always : now;
  if (found && acting) tell_causes(decider, true);
  return found;
}

bool region::poll(const region* innermost) noexcept { return tell_causes(innermost, false); }

void region::announce_change() noexcept {
  ++changes;
  worker::raise_all();
}

void region::lift(std::atomic<bool>& shielded) noexcept {
  if (shielded && shielded.exchange(false)) announce_change();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
