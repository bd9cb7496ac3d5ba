// The steps that use the constructs of streams, dataflow and servers.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <spdag/detail/scope_guard.hpp>
#include <spdag/spdag.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "random/task.hpp"

namespace random_programs {

inline value through_pipeline(const tasks& parts, unsigned variant) {
  std::size_t next = 0, passed = 0;
  value result;
  spdag::pipeline(
      1 + variant % 5, [&] { return next < parts.size() ? std::optional(next++) : std::nullopt; },
      spdag::stage::parallel([&](std::size_t i) { return parcel{parts[i]()}; }),
      spdag::stage::serial([&](parcel item) { return ++passed, std::move(item); }),
      spdag::stage::ordered([&](parcel item) { result = result * item.content; }));
  EXPECT_EQ(passed, parts.size());
  return result;
}

/// The parts share a few buffers, so each also waits for the last reader of its own.
inline value through_dataflow(const tasks& parts, unsigned variant) {
  std::vector<value> buffers(1 + variant % 5);
  value result;
  spdag::dataflow([&](spdag::task_flow& flow) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      value& buffer = buffers[i % buffers.size()];
      flow.add(spdag::writes(buffer), [&, i] { buffer = parts[i](); });
      flow.add(spdag::reads(buffer), spdag::writes(result), [&] { result = result * buffer; });
    }
  });
  return result;
}

/// If the step is cancelled, nothing but that ends the receiver's wait, or the sender's.
inline value through_channel(const tasks& parts, unsigned variant) {
  spdag::channel<parcel> line(1 + variant % 3);
  value result;
  spdag::finish([&] {
    spdag::async([&] {
      const spdag::detail::scope_guard done([&] { line.close(); });
      for (const task& part : parts) line.push(parcel{part()});
    });
    while (const std::optional<parcel> item = line.pop()) result = result * item->content;
  });
  return result;
}

inline std::vector<value> through_task_group(const tasks& parts) {
  std::vector<value> results(parts.size());
  spdag::task_group group;
  for (std::size_t i = 0; i < parts.size(); ++i) group.run([&, i] { results[i] = parts[i](); });
  group.wait();
  return results;
}

/// A job of any priority races a timer that is far off, and two continuations share the winner.
inline value through_when_any(const tasks& parts, unsigned variant) {
  std::vector<spdag::future<value>> rivals;
  rivals.push_back(spdag::after(std::chrono::hours(1)).then([] { return value(); }));
  rivals.push_back(spdag::submit(static_cast<spdag::priority>(variant % 3), run_in_turn, parts));
  const auto winner = spdag::when_any(std::move(rivals)).share();
  const auto [index, result] =
      spdag::when_all(winner.then([](const auto& won) { return won.first; }), winner.then([](const auto& won) {
        return won.second;
      })).get();
  EXPECT_EQ(index, 1U);
  return result;
}

inline void let_others_run(unsigned variant) {
  switch (variant % 8) {
    case 0:
      return spdag::yield();
    case 1:
      return spdag::sleep_for(std::chrono::microseconds(variant % 50));
    case 2:
      return spdag::blocking([] { std::this_thread::yield(); });
    default:
      std::this_thread::yield();
  }
}

}  // namespace random_programs
