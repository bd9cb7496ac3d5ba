// Which threads may work on a job, and the index that each has in it.
//
// A scheduler can have more threads at work than `workers`: callers, the thread that is on duty only for submitted
// jobs, and stand-ins. In a job with a caller, that caller has index 0. Any other thread needs a *ticket*, of which the
// scheduler has `workers - 1`, and the ticket's number is its index. It keeps one only while it has a task of such a
// job, or may be given one, so a thread that is busy with submitted jobs leaves its place to an idle one.
//
// Any thread may have to serve a submitted job, so there a task claims an index when it first asks for one.
//
// Invariant: a ticket has at most one holder. In one submitted job, an index is claimed by at most one thread, and a
// thread claims at most one index.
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
  bool is_stray = false;  ///< Whether it may be the index that another thread would get by default.
};

/// Only its own thread touches a worker's ticket.
struct ticket {
  unsigned number = 0;    ///< Zero while the worker holds none.
  std::size_t tasks = 0;  ///< Its unfinished tasks that need it.
};

class worker_indices {
 public:
  explicit worker_indices(unsigned workers) : indices_(workers) {}

  /// Whether `self` may start a task of that job. If it then does not, it calls return_ticket.
  bool admit(worker& self, const job& its_job) noexcept;

  static bool needs_ticket(const worker& self, const job& its_job) noexcept {
    return its_job.entry->caller != nullptr && its_job.entry->caller != &self;
  }
  /// False if other threads hold them all.
  bool take_ticket(worker& self) noexcept;
  /// Gives the ticket back, unless a task needs it.
  void return_ticket(ticket& own) noexcept {
    if (own.number != 0 && own.tasks == 0)
      indices_[std::exchange(own.number, 0)].is_ticket_held.store(false, std::memory_order_release);
  }

  /// The index of the running task. Throws std::bad_alloc, or usage_error if other threads have them all.
  unsigned find(worker& self);
  void give_back(index_claim claim) noexcept;

  /// While there is no stray claim, every thread but a stand-in is admitted to every submitted job.
  bool has_strays() const noexcept { return strays_ != 0; }

 private:
  struct holder {
    const worker* thread;
    std::size_t tasks;
  };

  struct alignas(cache_line) index_state {
    std::atomic<bool> is_ticket_held{false};
    spin_lock lock;
    std::map<const job*, holder> holders;
  };

  bool is_stand_in(const worker& self) const noexcept;
  const worker* holder_of(index_claim claim) noexcept;
  std::optional<unsigned> find_for(const worker& self, const job* entry) noexcept;
  bool try_claim(const worker& self, index_claim claim);

  std::vector<index_state> indices_;
  std::atomic<std::size_t> strays_{0};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
