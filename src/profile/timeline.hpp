// What threads did, and when. The scheduler reports only from its slow paths, so tracing hardly changes a schedule.
#pragma once

#include <array>
#include <atomic>
#include <iosfwd>
#include <spdag/detail/config.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

#include "profile/names.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// What a timeline has gathered. Times are nanoseconds of the steady clock.
struct trace {
  static constexpr std::size_t most_events = 1 << 18;

  void write_json(std::ostream& out) const;

  std::int64_t began = 0, ended = 0;
  std::vector<trace_event> events;
  std::uint64_t dropped = 0;
  std::uint64_t steals = 0;
  std::array<std::int64_t, 4> spent{};  ///< By activity. These go on after the events are capped.
};

/// Gathers the events of one scheduler, or of all, while it exists.
class timeline {
 public:
  static std::int64_t now() noexcept;

  explicit timeline(const void* scheduler) noexcept;
  timeline(const timeline&) = delete;
  timeline& operator=(const timeline&) = delete;
  ~timeline() { stop(); }

  /// Says what a thread was doing at the start, unless it has reported since.
  void assume(track_id track, activity doing) noexcept;
  trace take() noexcept;

 private:
  /// Gives an event to each timeline that wants it, with the time filled in.
  static void report(const void* scheduler, trace_event event) noexcept;
  void add(const trace_event& event) noexcept;
  void stop() noexcept;

  static inline timeline* newest_ = nullptr;

  const void* scheduler_;
  timeline* older_;
  trace trace_;
  std::unordered_map<track_id, trace_event> latest_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
