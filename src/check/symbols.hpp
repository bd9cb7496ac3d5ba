// From addresses to the program's source, by libbacktrace. All of it needs the turn.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/call_stack.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

struct source_frame {
  enum class author : unsigned char { user, spdag, system };

  /// "file:line", or the address if that is unknown.
  std::string place;
  std::string function;
  author written_by;
};

/// Innermost first, with a frame for each inlined call.
std::vector<source_frame> frames_of(const backtrace& calls);

/// The calls that led to the frame which holds `address`, from that one outwards. Empty unless the caller is within it.
backtrace calls_round(const void* address);

/// The name of the static variable at this address.
std::optional<std::string> variable_at(std::uintptr_t address);

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
