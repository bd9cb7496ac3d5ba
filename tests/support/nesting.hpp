// Runs one check on every construct, or on every pair of constructs with one inside the other.
#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "support/constructs.hpp"

namespace support {

/// Calls `task(0)` to `task(count - 1)` in parallel.
using task_runner = std::function<void(int count, const indexed_task& task)>;
using runner_check = std::function<void(const task_runner&)>;

inline void for_each_construct(const runner_check& check) {
  for (const construct& subject : constructs) {
    SCOPED_TRACE(subject.name);
    check(subject.run_tasks);
  }
}

/// Every construct alone, and then with each construct in each of three tasks.
inline void for_each_nesting(const runner_check& check) {
  for_each_construct(check);
  for (const construct& outer : constructs) {
    for (const construct& inner : constructs) {
      SCOPED_TRACE(std::string(inner.name) + " inside " + outer.name);
      check([&](int count, const indexed_task& task) {
        const int groups = std::min(count, 3);
        outer.run_tasks(groups, [&](int group) {
          inner.run_tasks((count - group + groups - 1) / groups, [&](int i) { task(group + i * groups); });
        });
      });
    }
  }
}

/// Calls `first` and `second` as the branches of a fork_join. One worker starts `second` only if `first` ends or waits.
inline void both(const std::function<void()>& first, const std::function<void()>& second) {
  spdag::fork_join(first, second);
}

inline bool run_cancellable(const spdag::cancellation& source, const std::function<void()>& body) {
  return spdag::cancellable(source, body);
}

inline void run_isolated(const std::function<void()>& body) { spdag::isolate(body); }

}  // namespace support
