// The steps whose continuations can be stolen. Each splits its parts in two, at a place that `variant` chooses.
#pragma once

#include <cstddef>
#include <span>
#include <spdag/coro.hpp>
#include <spdag/spdag.hpp>

#include "random/task.hpp"

namespace random_programs {

inline std::size_t split_of(std::span<const task> parts, unsigned variant) {
  return 1 + variant / 2 % (parts.size() - 1);
}

/// An odd `variant` spawns both halves.
inline value spawn_halves(spdag::work_first::strand& own, std::span<const task> parts, unsigned variant) {
  if (parts.size() == 1) return parts.front()();
  const std::size_t middle = split_of(parts, variant);
  value left;
  value right;
  spdag::work_first::frame frame(own);
  frame.spawn(
      [&, held = support::counted()](auto& child) { left = spawn_halves(child, parts.first(middle), variant); });
  const auto second = [&](spdag::work_first::strand& on) { right = spawn_halves(on, parts.subspan(middle), variant); };
  variant % 2 == 0 ? second(own) : frame.spawn(second);
  frame.sync();
  return left * right;
}

/// An odd `variant` forks both halves.
inline spdag::coro::task<value> fork_halves(std::span<const task> parts, unsigned variant) {
  const support::counted held;
  if (parts.size() == 1) co_return parts.front()();
  const std::size_t middle = split_of(parts, variant);
  value left;
  value right;
  co_await spdag::coro::fork(left, fork_halves, parts.first(middle), variant);
  if (variant % 2 == 0) {
    co_await spdag::coro::call(right, fork_halves, parts.subspan(middle), variant);
  } else {
    co_await spdag::coro::fork(right, fork_halves, parts.subspan(middle), variant);
  }
  co_await spdag::coro::join();
  co_return left* right;
}

inline value through_work_first(const tasks& parts, unsigned variant) {
  return spdag::work_first::run([&](spdag::work_first::strand& root) { return spawn_halves(root, parts, variant); });
}

inline value through_coro(const tasks& parts, unsigned variant) {
  return spdag::coro::run(fork_halves, parts, variant);
}

}  // namespace random_programs
