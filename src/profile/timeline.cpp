#include "profile/timeline.hpp"

#include <chrono>
#include <mutex>

#include "platform/process.hpp"
#include "platform/spin_lock.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

spin_lock timelines_lock;

}  // namespace

std::int64_t timeline::now() noexcept {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

timeline::timeline(const void* scheduler) noexcept : scheduler_(scheduler) {
  static std::atomic<bool> watches_forks{false};
  if (!watches_forks.exchange(true)) {
    on_fork_in_child([] {
      timelines_lock.unlock();
      newest_ = nullptr;
      observed_thread::listener = nullptr;
    });
  }
  const std::lock_guard guard(timelines_lock);
  trace_.began = now();
  older_ = std::exchange(newest_, this);
  observed_thread::listener = report;
}

void timeline::stop() noexcept {
  const std::lock_guard guard(timelines_lock);
  for (timeline** link = &newest_; *link != nullptr; link = &(*link)->older_) {
    if (*link != this) continue;
    *link = older_;
    if (newest_ == nullptr) observed_thread::listener = nullptr;
    return;
  }
}

trace timeline::take() noexcept {
  stop();
  trace_.ended = now();
  for (const auto& [track, last] : latest_)
    trace_.spent[static_cast<std::size_t>(last.doing)] += trace_.ended - last.time;
  return std::move(trace_);
}

void timeline::report(const void* scheduler, trace_event event) noexcept {
  const std::lock_guard guard(timelines_lock);
  event.time = now();
  for (timeline* each = newest_; each != nullptr; each = each->older_) {
    // A thread that visits another scheduler keeps its track.
    if (each->scheduler_ == nullptr || each->scheduler_ == scheduler || each->latest_.count(event.track) != 0)
      each->add(event);
  }
}

void timeline::assume(track_id track, activity doing) noexcept {
  const std::lock_guard guard(timelines_lock);
  if (latest_.count(track) == 0) add({trace_.began, 0, track, no_label, event_kind::activity, doing});
}

void timeline::add(const trace_event& event) noexcept {
  try {
    if (event.kind == event_kind::steal) ++trace_.steals;
    if (event.kind == event_kind::activity) {
      const auto [entry, is_first] = latest_.try_emplace(event.track, event);
      trace_event& last = entry->second;
      if (!is_first && last.doing == event.doing && (last.label == event.label || event.doing != activity::running))
        return;
      trace_.spent[static_cast<std::size_t>(last.doing)] += event.time - last.time;
      last = event;
      if (event.doing == activity::away) latest_.erase(entry);
    }
    if (trace_.dropped == 0 && trace_.events.size() < trace::most_events) return trace_.events.push_back(event);
  } catch (const std::bad_alloc&) {  // The trace ends here, as it does at the cap.
  }
  ++trace_.dropped;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
