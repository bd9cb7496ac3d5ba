// Futures and errors in known states.
#pragma once

#include <exception>
#include <functional>
#include <future>
#include <spdag/spdag.hpp>
#include <utility>
#include <vector>

#include "support/errors.hpp"

namespace support {

/// These submit erased callables, so that all tests share two instantiations.
inline spdag::future<void> submit_void(std::function<void()> job) { return spdag::submit(std::move(job)); }
inline spdag::future<int> submit_int(std::function<int()> job) { return spdag::submit(std::move(job)); }

inline spdag::future<void> submit_to(spdag::scheduler& target, std::function<void()> job) {
  return target.submit(std::move(job));
}

inline void run_in(spdag::scheduler& target, const std::function<void()>& job) { target.run(job); }

inline spdag::future<int> then_int(spdag::future<int> input, std::function<int(int)> next) {
  return std::move(input).then(std::move(next));
}

inline spdag::future<int> then_unwrap(spdag::future<int> input, std::function<spdag::future<int>(int)> next) {
  return std::move(input).then(std::move(next));
}

inline spdag::future<int> ready_future(int value) {
  spdag::promise<int> source;
  source.set_value(value);
  return source.get_future();
}

inline spdag::future<int> failed_future(int id) {
  spdag::promise<int> source;
  source.set_exception(std::make_exception_ptr(failure{id}));
  return source.get_future();
}

template <class T>
std::vector<spdag::future<T>> futures_of(std::vector<spdag::promise<T>>& sources) {
  std::vector<spdag::future<T>> futures;
  futures.reserve(sources.size());
  for (spdag::promise<T>& each : sources) futures.push_back(each.get_future());
  return futures;
}

/// Whether `action` throws a std::future_error with the code `expected`.
inline bool throws_code(std::future_errc expected, const std::function<void()>& action) {
  try {
    action();
  } catch (const std::future_error& error) {
    return error.code() == expected;
  }
  return false;
}

/// Keeps every worker that joins it busy with forks, until it is cancelled.
inline void endless_loop() {
  spdag::parallel_for(0LL, 1LL << 60, [](long long) { spdag::fork_join([] {}, [] {}); });
}

/// Calls a function from its destructor.
class on_destruction {
 public:
  explicit on_destruction(std::function<void()> action) : action_(std::move(action)) {}
  on_destruction(const on_destruction&) = delete;
  on_destruction& operator=(const on_destruction&) = delete;
  ~on_destruction() { action_(); }

 private:
  std::function<void()> action_;
};

}  // namespace support
