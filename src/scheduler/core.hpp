#pragma once

#include <spdag/scheduler.hpp>
#include <thread>

#include "platform/topology.hpp"
#include "scheduler/seat_table.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// A scheduler's state and threads.
class core {
 public:
  /// The core behind `handle`. Throws usage_error for one from before a fork(), unless it is the default.
  static core& of(const scheduler& handle);
  /// The core that a construct called here would use.
  static core& current();

  explicit core(options requested);
  core(const core&) = delete;
  core& operator=(const core&) = delete;
  ~core();

  /// Runs `body` as a new job, which the calling thread is confined to.
  void run_job(action body, bool is_isolate = false);

  statistics stats() const noexcept;
  bool is_from_before_fork() const noexcept;

  const options settings;
  const topology& machine;
  const bool has_heavy_fence;
  const incounter_rules finish_rules;
  shared_stacks stacks;
  seat_table seats{*this};
  alignas(cache_line) sleep_registry<job> sleepers;
  std::atomic<std::uint64_t> nodes_made_outside{0};

 private:
  struct own_thread {
    latch stop;
    std::thread thread;
  };

  bool try_start_thread() noexcept;
  void run_thread(unsigned index, worker& seat, latch& stop) const noexcept;

  const unsigned generation_;
  std::vector<int> pinned_cpus_;
  std::vector<std::unique_ptr<own_thread>> threads_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
