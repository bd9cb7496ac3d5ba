// Whether a task is cancelled.
//
// Invariant: a flag changes first, then a process-wide count of changes, then the limits of the workers that have been
// in its scopes are raised. So what a scope has found out about those round it holds until the count moves. Each scope
// remembers that, and the cost of asking does not grow with the depth of the nesting. A worker that comes to a flag
// after it was set is not told, so it moves the count itself.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <spdag/detail/cancel_flag.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// A link in the chain of scopes round a task. Its flag cancels the tasks inside it, unless it is a *shield*.
///
/// A shield hides the scopes outside it while its flag is set. Constructs that begin in a destructor during unwinding
/// ignore cancellation, but a thief cannot tell their tasks from older ones. So it shields whatever it takes from an
/// owner that is unwinding, and the owner lifts the shield at the join unless the construct really was such a one.
class cancel_scope {
 public:
  enum purpose : unsigned char {
    peek,  ///< Only find out.
    skip,  ///< The caller has peeked, and will skip work. The scopes that are the cause are told so.
    poll,  ///< For cancellation_requested(): the causes are told, and shields do not count.
  };

  cancel_scope(const cancel_scope* its_parent, const cancel_flag& source) noexcept
      : parent_(its_parent), flag_(&source) {}

  /// Makes a shield.
  cancel_scope(const cancel_scope* its_parent, const std::atomic<bool>& shielded) noexcept
      : parent_(its_parent), shielded_(&shielded) {}

  /// Called by the worker in `slot` before it first asks about `innermost`, so that a change of any flag will reach it.
  static void join_audience(const cancel_scope* innermost, std::size_t slot) noexcept;

  /// Whether tasks in `innermost`, which may be null, are cancelled.
  static bool is_cancelled(const cancel_scope* innermost, purpose why = peek) noexcept;

  /// Has the tasks of a flag's audience look at their scopes again, after it has changed. The flag may be gone by now.
  /// Safe in a signal handler.
  static void announce_change(const void* flag, cancel_flag::audience listeners) noexcept;

  /// Clears the flag of a shield, and has the tasks under it look again.
  static void lift(std::atomic<bool>& shielded) noexcept {
    if (shielded && shielded.exchange(false)) announce_change(&shielded, ~cancel_flag::audience{0});
  }

  const cancel_scope* parent() const noexcept { return parent_; }
  const void* flag_address() const noexcept { return is_shield() ? static_cast<const void*>(shielded_) : flag_; }
  /// Whether its flag has been set, or its shield lifted.
  bool has_changed() const noexcept { return is_set() != is_shield(); }

  /// Whether this scope has been told that it was the cause of anything.
  bool had_effect() const noexcept { return had_effect_; }

 private:
  bool is_shield() const noexcept { return flag_ == nullptr; }
  bool is_set() const noexcept { return is_shield() ? shielded_->load() : flag_->is_set(); }

  const cancel_scope* parent_;
  const cancel_flag* flag_ = nullptr;
  const std::atomic<bool>* shielded_ = nullptr;
  mutable std::atomic<cancel_flag::audience> joined_{0};  // Those that every flag from here outwards has heard of.
  mutable std::atomic<bool> had_effect_{false};
  // For each purpose, twice the count of changes when it was last asked, plus one if the answer was yes.
  mutable std::array<std::atomic<std::uint64_t>, 3> answers_{};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
