// The steps whose tasks wait for one another.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <spdag/detail/scope_guard.hpp>
#include <spdag/spdag.hpp>
#include <vector>

#include "random/future_steps.hpp"
#include "random/task.hpp"

namespace random_programs {

/// A receiver may go first only where no cancellation can skip its sender.
enum class first_task { sender, receiver };

/// Runs both in parallel. `send` does not throw, and has started or is sure to whenever `receive` starts.
inline value hand_over(const std::function<void()>& send, const task& receive, first_task order) {
  value received;
  if (order == first_task::receiver) {
    spdag::fork_join([&] { received = receive(); }, send);
  } else {
    spdag::finish([&] {
      spdag::async([&] { received = receive(); });
      send();
    });
  }
  return received;
}

/// The result travels in plain variables, between `signal` and `wait`.
inline value through_signal(const tasks& parts, first_task order, const std::function<void()>& signal,
                            const std::function<void()>& wait) {
  value result;
  std::exception_ptr error;
  const auto send = [&] {
    try {
      result = run_in_turn(parts);
    } catch (...) {
      error = std::current_exception();
    }
    signal();
  };
  const auto receive = [&] {
    wait();
    if (error) std::rethrow_exception(error);
    return result;
  };
  return hand_over(send, receive, order);
}

inline value through_event(const tasks& parts, first_task order) {
  spdag::event done;
  return through_signal(parts, order, [&] { done.set(); }, [&] { done.wait(); });
}

inline value through_permit(const tasks& parts, first_task order) {
  spdag::semaphore done(0);
  return through_signal(parts, order, [&] { done.release(); }, [&] { done.acquire(); });
}

inline value through_promise(const tasks& parts, first_task order, unsigned variant) {
  spdag::promise<parcel> result;
  const auto send = [&] {
    try {
      result.set_value(parcel{run_in_turn(parts)});
    } catch (...) {
      result.set_exception(std::current_exception());
    }
  };
  return hand_over(send, [&] { return collect(result.get_future(), false, variant).content; }, order);
}

/// Runs each part as an async, by way of `guarded`.
inline std::vector<value> contend(const tasks& parts, const std::function<value(const task&)>& guarded) {
  std::vector<value> results(parts.size());
  spdag::finish([&] {
    for (std::size_t i = 0; i < parts.size(); ++i) spdag::async([&, i] { results[i] = guarded(parts[i]); });
  });
  return results;
}

inline std::vector<value> under_mutex(const tasks& parts, unsigned variant) {
  spdag::mutex lock;
  int holders = 0;
  return contend(parts, [&](const task& part) {
    if (variant % 2 == 0 || !lock.try_lock()) lock.lock();
    const std::lock_guard guard(lock, std::adopt_lock);
    const spdag::detail::scope_guard leave([&] { --holders; });
    EXPECT_EQ(++holders, 1) << "a mutex has several holders";
    return part();
  });
}

inline std::vector<value> under_semaphore(const tasks& parts, unsigned variant) {
  const int permits = 1 + static_cast<int>(variant % 3);
  spdag::semaphore gate(permits);
  std::atomic<int> holders{0};
  return contend(parts, [&](const task& part) {
    gate.acquire();
    const spdag::detail::scope_guard leave([&] {
      --holders;
      gate.release();
    });
    EXPECT_LE(++holders, permits) << "a semaphore has too many holders";
    return part();
  });
}

}  // namespace random_programs
