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

class strand;

enum class activity : unsigned char { away, running, searching, sleeping };
enum class event_kind : unsigned char { activity, steal, join, wait };

using track_id = std::uint32_t;

struct trace_event {
  std::int64_t time;
  std::int64_t detail;  ///< The victim's track for a steal, and when it began for a join or a wait.
  track_id track;
  label_id label;
  event_kind kind;
  activity doing;
};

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
  static bool any() noexcept { return count_.load(std::memory_order_relaxed) != 0; }  // Needs no pair: a lock follows.
  static std::int64_t now() noexcept;
  /// Gives an event to each timeline that wants it, with the time filled in.
  static void report(const void* scheduler, trace_event event) noexcept;
  /// Starts the one that SPDAG_TRACE asks for, the first time that it is called.
  static void start_from_environment() noexcept;

  explicit timeline(const void* scheduler) noexcept;
  timeline(const timeline&) = delete;
  timeline& operator=(const timeline&) = delete;
  ~timeline() { stop(); }

  /// Says what a thread was doing at the start, unless it has reported since.
  void assume(track_id track, activity doing) noexcept;
  trace take() noexcept;

 private:
  void add(const trace_event& event) noexcept;
  void stop() noexcept;

  static inline std::atomic<unsigned> count_{0};
  static inline timeline* newest_ = nullptr;

  const void* scheduler_;
  timeline* older_;
  trace trace_;
  std::unordered_map<track_id, trace_event> latest_;
};

/// How one thread appears to recordings and timelines.
struct observed_thread {
  /// Never inlined, since the caller may have changed threads.
  static observed_thread& current() noexcept;

  strand* running_strand() const noexcept {
    return running.load(std::memory_order_relaxed);
  }  // Needs no pair: own store.
  void set_running(strand* next) noexcept {
    running.store(next, std::memory_order_relaxed);
  }  // Ordered by the asymmetric fence.

  void report(activity doing) noexcept {
    if (SPDAG_UNLIKELY(timeline::any())) timeline::report(scheduler, {0, 0, track, label, event_kind::activity, doing});
  }
  void report(event_kind kind, std::int64_t detail) noexcept {
    if (SPDAG_UNLIKELY(timeline::any()))
      timeline::report(scheduler, {0, detail, track, label, kind, activity::running});
  }
  void show(label_id name) noexcept {
    if (std::exchange(label, name) != name)
      report(scheduler != nullptr || name != no_label ? activity::running : activity::away);
  }

  // These two belong to the running fiber.
  std::atomic<strand*> running{nullptr};
  label_id label = no_label;

  track_id track = 0;
  const void* scheduler = nullptr;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
