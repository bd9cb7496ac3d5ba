#pragma once

/// @addtogroup topic_errors

#include <spdag/detail/hide_macros.hpp>

#include <exception>
#include <spdag/detail/config.hpp>
#include <stdexcept>

namespace spdag {
inline namespace v1 {

/// The program broke a rule of the interface. The message says which.
class SPDAG_API usage_error : public std::logic_error {
 public:
  /// Takes its message as std::logic_error does.
  using std::logic_error::logic_error;
  ~usage_error() override;
};

/// A graph has a cycle. The message names its nodes.
class SPDAG_API cycle_error : public usage_error {
 public:
  /// Takes its message as std::logic_error does.
  using usage_error::usage_error;
  ~cycle_error() override;
};

/// A construct skipped work because it was cancelled.
class SPDAG_API cancelled : public std::exception {
 public:
  /// Returns a fixed message, which says that the work was cancelled.
  const char* what() const noexcept override;
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
