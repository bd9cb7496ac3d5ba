// The sets of locks that accesses are made under, as in Cheng and others' All-Sets. All of it needs the turn.
#pragma once

#include <cstdint>
#include <spdag/detail/config.hpp>

namespace spdag {
inline namespace v1 {
namespace detail::checker {

/// Equal sets have equal numbers.
using lock_set = std::uint32_t;
inline constexpr lock_set no_locks = 0;

/// No two locks have the same, even if one is made where the other was.
using lock_id = std::uint64_t;
using loan_id = std::uint64_t;

lock_set with_lock(lock_set held, lock_id added, bool is_shared);
lock_set without_lock(lock_set held, lock_id removed);

/// What the tasks of a construct hold if its caller holds `held`. That keeps other holders out, but not one another.
/// Sets `loan` to a number for end_loan, unless nothing is held.
lock_set lent(lock_set held, loan_id& loan);
void end_loan(loan_id loan) noexcept;

/// A set that protects a past access just as well, and that more accesses have in common.
lock_set without_ended_loans(lock_set held);

/// Whether two accesses under these sets can never be at the same time.
bool exclude_each_other(lock_set a, lock_set b) noexcept;

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
