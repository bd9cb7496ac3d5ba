// Relacy behind a narrow interface. Its headers redefine `new`, `delete` and the memory orders, so only checker.cpp
// includes them, and the shipped code compiles as it is written.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <new>
#include <string>
#include <string_view>

namespace model {

/// Where a call was made. As a default argument, that is the caller's line in the shipped header.
struct site {
  static site here(const char* function = __builtin_FUNCTION(), const char* file = __builtin_FILE(),
                   unsigned line = __builtin_LINE()) noexcept {
    return {function, file, line};
  }

  const char* function;
  const char* file;
  unsigned line;
};

/// An atomic 64-bit word. Each operation may switch threads, and a load may return any value that its order allows.
class word {
 public:
  word(std::uint64_t value, site from) noexcept;
  word(const word&) = delete;
  word& operator=(const word&) = delete;

  std::uint64_t load(std::memory_order order, site from) const noexcept;
  void store(std::uint64_t value, std::memory_order order, site from) noexcept;
  std::uint64_t exchange(std::uint64_t value, std::memory_order order, site from) noexcept;
  std::uint64_t fetch_add(std::uint64_t value, std::memory_order order, site from) noexcept;
  std::uint64_t fetch_or(std::uint64_t value, std::memory_order order, site from) noexcept;
  std::uint64_t fetch_and(std::uint64_t value, std::memory_order order, site from) noexcept;
  bool compare_exchange(std::uint64_t& expected, std::uint64_t value, std::memory_order success,
                        std::memory_order failure, site from) noexcept;

  /// A futex, with no spurious wake-up to make up for a lost one.
  void wait_while(std::uint64_t value, site from) noexcept;
  void wake_all(site from) noexcept;

 private:
  std::size_t index_;
};

/// Reports a data race between any two accesses, one of them a write, that nothing orders.
class race_detector {
 public:
  explicit race_detector(site from) noexcept;
  race_detector(const race_detector&) = delete;
  race_detector& operator=(const race_detector&) = delete;

  void read() const noexcept;
  void write() noexcept;

 private:
  std::size_t index_;
  site declared_;
};

/// A variable that is not atomic, and is checked for data races.
template <class T>
class plain {
 public:
  explicit plain(T value = T(), site from = site::here()) noexcept : value_(value), detector_(from) {}

  plain& operator=(T value) noexcept {
    detector_.write();
    value_ = value;
    return *this;
  }

  plain& operator=(const plain& other) noexcept { return *this = static_cast<T>(other); }  // NOLINT(*-self-assignment)

  operator T() const noexcept {
    detector_.read();
    return value_;
  }

 private:
  T value_;
  race_detector detector_;
};

void heavy_fence(site from) noexcept;

/// Memory that is never reused. A leak fails the check, as does an access that is not ordered before the free.
void* allocate(std::size_t size, std::size_t alignment) noexcept;
void deallocate(void* memory, site from = site::here()) noexcept;

/// A number below `limit`, which differs from schedule to schedule.
unsigned choose(unsigned limit) noexcept;

/// Lets the other threads run, as a long computation would.
void pause() noexcept;

void require(bool holds, const char* claim, site from = site::here()) noexcept;

/// Notes that this schedule has got into a situation that the check exists for.
void reach(std::string_view goal) noexcept;

inline constexpr unsigned max_threads = 4;

/// A small concurrent program. It is made afresh for each schedule.
class scenario {
 public:
  virtual ~scenario() = default;
  /// Called once for each index below max_threads.
  virtual void run_thread(unsigned index) = 0;
  /// Called when every thread has ended.
  virtual void verify() = 0;
};

enum class operation { load, store, update, fence };

/// Within each function of this name, makes the operations of this kind relaxed, or drops the heavy fence.
struct mutation {
  std::string_view function;
  operation weakened;
};

enum class verdict { holds, broken_claim, data_race, use_after_free, deadlock, other_failure, missed_goal };

struct finding {
  verdict result;
  std::string report;  ///< The schedule that failed, step by step.
};

finding explore(scenario* (*make)(), unsigned schedules, std::initializer_list<std::string_view> goals,
                const mutation* mutant);

template <class Scenario>
scenario* make_scenario() {
  return ::new (allocate(sizeof(Scenario), alignof(Scenario))) Scenario;
}

}  // namespace model
