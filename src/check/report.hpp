#pragma once

#include "check/history.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

/// Prints the race between an earlier access and one that `task` is making, unless it has printed that pair of lines.
/// These need the turn.
void report_race(const access_record& earlier, const task_state& task, const access& made);

/// Prints how many there were. False, with nothing printed, if there were none.
bool report_total() noexcept;

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
