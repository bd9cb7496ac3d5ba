#pragma once

/// @addtogroup topic_profiling

#include <spdag/detail/hide_macros.hpp>

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <spdag/detail/function_ref.hpp>
#include <spdag/errors.hpp>
#include <string_view>

namespace spdag {
inline namespace v1 {

class profile;

namespace detail {

struct profile_data;

/// Gives nanoseconds. Only differences between readings on one thread are used.
using strand_clock = std::int64_t (*)();

/// A null `clock` means the steady clock.
SPDAG_API profile run_recorded(action body, strand_clock clock = nullptr);

}  // namespace detail

/// The measurements that record() made of a dag: its work, its span and what each worker did.
class SPDAG_API profile {
 public:
  /// The time that all tasks ran for: about what one worker would need.
  std::chrono::duration<double> work() const noexcept;
  /// The time along the longest chain of tasks: the least that any number of workers would need.
  std::chrono::duration<double> span() const noexcept;
  /// Work over span, or 1 if nothing took any time.
  double parallelism() const noexcept;

  /// Writes the dag for Graphviz, with its critical path marked, and folded to at most 120 boxes.
  void write_dot(std::ostream& out) const;
  /// Writes what each worker did as Chrome trace JSON, which Perfetto opens.
  void write_trace(std::ostream& out) const;

  /// Writes a summary for people.
  friend SPDAG_API std::ostream& operator<<(std::ostream& out, const profile& self);

  /// Shares the other profile's data, so a copy is cheap and there is no moved-from state.
  profile(const profile&) = default;
  /// Shares the other profile's data in place of this one's.
  profile& operator=(const profile&) = default;

 private:
  friend profile detail::run_recorded(detail::action, detail::strand_clock);

  explicit profile(std::shared_ptr<const detail::profile_data> data) noexcept : data_(std::move(data)) {}

  std::shared_ptr<const detail::profile_data> data_;
};

/// Calls `f`, and measures the dag of all that it forks, as if every fork had been stolen. Time spent waiting does not
/// count. Throws what `f` throws, or std::bad_alloc if there was no memory to measure with.
template <class F>
profile record(F&& f) {
  return detail::run_recorded([&] { static_cast<void>(f()); });
}

/// Names the rest of the enclosing block, and the tasks that it forks, in profiles and traces. It copies the name, and
/// costs a call when nothing is recording or tracing. Use it only as a local variable.
class SPDAG_API label {
 public:
  /// Gives `name` to what the calling task does from here on.
  SPDAG_MUST_BE_NAMED explicit label(std::string_view name) noexcept;
  label(const label&) = delete;
  label& operator=(const label&) = delete;
  /// Brings back the name that was in force before this label.
  ~label();

 private:
  std::uint32_t outer_ = 0;
  bool is_active_ = false;
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
