// The steps that submit their children as jobs.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstddef>
#include <spdag/spdag.hpp>
#include <utility>
#include <vector>

#include "random/task.hpp"

namespace random_programs {

inline spdag::future<parcel> submit_after(value before, const task& part) {
  return spdag::submit(job_body([before, part] { return parcel{before * part()}; }));
}

inline spdag::future<parcel> submit_together(tasks parts) {
  return submit_after({}, [parts = std::move(parts)] { return run_in_turn(parts); });
}

/// Each bit of `variant` chooses between a plain continuation and one that returns a future.
inline spdag::future<parcel> submit_in_turn(const tasks& parts, unsigned variant) {
  spdag::future<parcel> last = submit_after({}, parts.front());
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if ((variant >> (i + 4)) % 2 == 0) {
      last = std::move(last).then([part = parts[i]](parcel&& before) { return parcel{before.content * part()}; });
    } else {
      last = std::move(last).then([part = parts[i]](parcel&& before) { return submit_after(before.content, part); });
    }
  }
  return last;
}

inline spdag::future<std::vector<parcel>> submit_each(const tasks& parts) {
  std::vector<spdag::future<parcel>> futures;
  futures.reserve(parts.size());
  for (const task& part : parts) futures.push_back(submit_after({}, part));
  return spdag::when_all(std::move(futures));
}

/// Gets the result. `variant` may ask for a timed wait first, whose end races with the job's, and so does a cancel.
template <class T>
T collect(spdag::future<T> result, bool cancel, unsigned variant) {
  if (variant % (cancel ? 2 : 8) == 0 && result.wait_for(std::chrono::microseconds(1 + variant % 101))) {
    EXPECT_TRUE(result.ready());
  }
  if (cancel) result.cancel();
  return result.get();
}

}  // namespace random_programs
