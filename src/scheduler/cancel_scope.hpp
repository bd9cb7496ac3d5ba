// Whether a task is cancelled.
//
// Invariant: a flag changes first, then a process-wide count of changes, then every worker's limit is raised. So what a
// scope has found out about those round it holds until the count moves. Each scope remembers that, and the cost of
// asking does not grow with the depth of the nesting.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <spdag/version.hpp>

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
  enum class kind : bool { cancels, shields };

  enum purpose : unsigned char {
    peek,  ///< Only find out.
    skip,  ///< The caller has peeked, and will skip work. The scopes that are the cause are told so.
    poll,  ///< For cancellation_requested(): the causes are told, and shields do not count.
  };

  cancel_scope(const cancel_scope* its_parent, const std::atomic<bool>& flag, kind its_kind) noexcept
      : parent_(its_parent), flag_(flag), kind_(its_kind) {}

  /// Whether tasks in `innermost`, which may be null, are cancelled.
  static bool is_cancelled(const cancel_scope* innermost, purpose why = peek) noexcept;

  /// Has every task look at its scopes again, after a flag has changed. Safe in a signal handler.
  static void announce_change() noexcept;

  /// Clears the flag of a shield, and has the tasks under it look again.
  static void lift(std::atomic<bool>& shielded) noexcept {
    if (shielded && shielded.exchange(false)) announce_change();
  }

  /// Whether this scope has been told that it was the cause of anything.
  bool had_effect() const noexcept { return had_effect_; }

 private:
  const cancel_scope* parent_;
  const std::atomic<bool>& flag_;
  kind kind_;
  mutable std::atomic<bool> had_effect_{false};
  // For each purpose, twice the count of changes when it was last asked, plus one if the answer was yes.
  mutable std::array<std::atomic<std::uint64_t>, 3> answers_{};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
