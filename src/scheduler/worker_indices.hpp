// Which threads may work on a job, and the index that each has in it.
//
// A scheduler can have more threads at work than `workers`: callers, the thread that is on duty only for submitted
// jobs, and stand-ins. A job with a caller is left to that caller, with index 0, and to the resident threads, whose
// indices are their slots. Any thread may have to serve a submitted job, so there a task claims an index when it first
// asks for one.
//
// Invariant: in one job, an index is claimed by at most one thread, and a thread claims at most one index.
#pragma once

#include <map>
#include <vector>

#include "platform/spin_lock.hpp"
#include "scheduler/job.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// The job may be gone before this is given back, so it is only a key.
struct index_claim {
  const job* entry;
  unsigned index;
};

class worker_indices {
 public:
  explicit worker_indices(unsigned workers) : indices_(workers) {}

  /// Whether `self` may start a task of that job.
  bool admits(const worker& self, const job& its_job) noexcept;

  /// The index of the running task. Throws std::bad_alloc, or usage_error if other threads have them all.
  unsigned find(worker& self);
  void give_back(index_claim claim) noexcept;

  /// Whether a stand-in has ever asked for an index. Until then each thread gets its worker_number, and resident
  /// threads are admitted to every job.
  bool is_contested() const noexcept { return is_contested_; }

 private:
  struct holder {
    const worker* thread;
    std::size_t tasks;
  };

  struct alignas(cache_line) index_state {
    spin_lock lock;
    std::map<const job*, holder> holders;
  };

  const worker* holder_of(index_claim claim) noexcept;
  std::optional<unsigned> find_for(const worker& self, const job* entry) noexcept;
  bool try_claim(const worker& self, index_claim claim);

  std::vector<index_state> indices_;
  std::atomic<bool> is_contested_{false};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
