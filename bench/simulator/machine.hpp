// A simulated multiprocessor with the stall model of Dwork, Herlihy and Waarts, as Fich and others define it.
//
// Each access to shared memory takes one tick. A location serves one modification a tick, first come first served, and
// a processor is charged a stall for each that is served while it waits. Loads neither wait nor delay anything.
#pragma once

#include <atomic>
#include <boost/context/fiber.hpp>
#include <cstdint>
#include <functional>
#include <queue>
#include <vector>

namespace bench {

class machine {
 public:
  /// The machine whose processor is running, or null.
  static inline machine* running = nullptr;

  /// Runs `program(index)` on each processor, in the order of simulated time.
  void run(unsigned processors, const std::function<void(unsigned)>& program) {
    namespace context = boost::context;
    std::vector<context::fiber> fibers;
    for (unsigned index = 0; index < processors; ++index) {
      fibers.emplace_back(std::allocator_arg, context::fixedsize_stack(stack_size),
                          [&, index](context::fiber&& caller) {
                            dispatcher_ = std::move(caller);
                            program(index);
                            return std::move(dispatcher_);
                          });
      due_.emplace(0, index);
    }
    running = this;
    while (!due_.empty()) {
      std::tie(now_, current_) = due_.top();
      due_.pop();
      context::fiber& next = fibers[current_];
      next = std::move(next).resume();
    }
    running = nullptr;
  }

  /// Lets time pass for the running processor.
  void wait(std::uint64_t ticks) {
    if (due_.empty() || now_ + ticks < due_.top().first) {
      now_ += ticks;
      return;
    }
    due_.emplace(now_ + ticks, current_);
    boost::context::fiber caller = std::move(dispatcher_).resume();
    dispatcher_ = std::move(caller);
  }

  void load() {
    ++steps;
    wait(1);
  }

  /// Returns when the modification is served, with its stalls. `free_at` belongs to the location.
  std::uint64_t modify(std::uint64_t& free_at) {
    const std::uint64_t queued = free_at > now_ ? free_at - now_ : 0;
    free_at = now_ + queued + 1;
    ++steps;
    stalls += queued;
    wait(queued + 1);
    return queued;
  }

  std::uint64_t steps = 0;
  std::uint64_t stalls = 0;
  std::uint64_t retry_stalls = 0;  ///< Those of a compare-and-swap that then failed.

 private:
  using event = std::pair<std::uint64_t, unsigned>;
  static constexpr std::size_t stack_size = 64 << 10;

  std::priority_queue<event, std::vector<event>, std::greater<>> due_;
  boost::context::fiber dispatcher_;
  std::uint64_t now_ = 0;
  unsigned current_ = 0;
};

/// std::atomic on the simulated machine, which is sequentially consistent. Outside a run it costs nothing.
template <class T>
class simulated_atomic {
  using order = std::memory_order;

 public:
  simulated_atomic(T value) noexcept : value_(value) {}

  T load(order /*unused*/ = {}) const {
    if (machine::running != nullptr) machine::running->load();
    return value_;
  }

  T exchange(T value, order /*unused*/ = {}) {
    await_turn();
    return std::exchange(value_, value);
  }

  void store(T value, order /*unused*/ = {}) { exchange(value); }

  T fetch_add(T amount, order /*unused*/ = {}) {
    await_turn();
    return std::exchange(value_, value_ + amount);
  }

  T fetch_sub(T amount, order /*unused*/ = {}) { return fetch_add(T{0} - amount); }

  bool compare_exchange_strong(T& expected, T value, order /*unused*/ = {}, order /*unused*/ = {}) {
    const std::uint64_t stalls = await_turn();
    if (std::exchange(expected, value_) != value_) {
      if (machine::running != nullptr) machine::running->retry_stalls += stalls;
      return false;
    }
    value_ = value;
    return true;
  }

 private:
  std::uint64_t await_turn() { return machine::running != nullptr ? machine::running->modify(free_at_) : 0; }

  T value_;
  std::uint64_t free_at_ = 0;
};

}  // namespace bench
