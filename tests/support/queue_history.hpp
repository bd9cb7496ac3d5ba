// Whether a history of a queue, whose values are 0, 1, 2 and so on, is linearizable. That holds exactly when it has
// none of four faults (Henzinger, Sezgin and Vafeiadis, CONCUR 2013).
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace support {

struct queue_event {
  enum { push, pop, empty } kind;
  std::size_t value;
  std::uint64_t began, ended;
};

/// Null if there is no fault. Every value must have been popped.
inline const char* queue_fault(const std::vector<queue_event>& events) {
  struct life {
    const queue_event* push = nullptr;
    const queue_event* pop = nullptr;
  };
  std::vector<life> lives(static_cast<std::size_t>(
      std::count_if(events.begin(), events.end(), [](auto& e) { return e.kind == queue_event::push; })));
  for (const queue_event& each : events) {
    if (each.kind == queue_event::empty) continue;
    if (each.value >= lives.size()) return "a value came from nowhere";
    const queue_event*& slot = each.kind == queue_event::push ? lives[each.value].push : lives[each.value].pop;
    if (slot != nullptr) return "a value came out twice";
    slot = &each;
  }
  for (const life& each : lives) {
    if (each.pop == nullptr) return "a value was lost";
    if (each.pop->ended < each.push->began) return "a value came out before it went in";
  }

  // latest[i] is when the last of the first i values to be in began to be popped.
  std::sort(lives.begin(), lives.end(), [](life a, life b) { return a.push->ended < b.push->ended; });
  std::vector<std::uint64_t> latest{0};
  for (const life& each : lives) latest.push_back(std::max(latest.back(), each.pop->began));
  const auto occupied_until = [&](std::uint64_t time) {
    const auto in =
        std::partition_point(lives.begin(), lives.end(), [&](life each) { return each.push->ended < time; });
    return latest[static_cast<std::size_t>(in - lives.begin())];
  };
  for (const life& each : lives) {
    if (occupied_until(each.push->began) > each.pop->ended) return "a value overtook another";
  }
  for (const queue_event& each : events) {
    if (each.kind != queue_event::empty) continue;
    std::uint64_t time = each.began;
    while (time <= each.ended && occupied_until(time) > time) time = occupied_until(time);
    if (time > each.ended) return "the queue was said to be empty while it never was";
  }
  return nullptr;
}

}  // namespace support
