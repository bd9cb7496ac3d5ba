// Which threads may work on a job, and the index that each has in it.
//
// A scheduler can have more threads at work than `workers`: callers, the thread that is on duty only for submitted
// jobs, and stand-ins. In a job with a caller, that caller has index 0. Any other thread needs a *ticket*, of which the
// scheduler has `workers - 1`, and the ticket's number is its index. It keeps one only while it has a task of such a
// job, or may be given one, so a thread that is busy with submitted jobs leaves its place to an idle one.
//
// Any thread may have to serve a submitted job, and most such jobs never ask for an index, so at first nothing is
// counted. Once one task has asked, each task of that job gets a *claim* on an index before it starts, and a thread
// that can get none leaves the task to others. Claiming only when a task asks would be too late, since by then the
// holders of all the indices may be waiting for that task.
//
// Invariant: a ticket has at most one holder. In one submitted job, an index is claimed by at most one thread, and a
// thread claims at most one index.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "platform/spin_lock.hpp"
#include "scheduler/job.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// The job may be gone before this is given back, and another may have its address, so it is known by a serial number.
struct index_claim {
  std::uint64_t key = 0;  ///< Zero if this is no claim.
  unsigned index = 0;
  bool is_stray = false;  ///< Whether it may be the index that another thread would get by default.
};

/// Only its own thread touches a worker's ticket, or a giver that has claimed the worker's inlet.
struct ticket {
  unsigned number = 0;    ///< Zero while the worker holds none.
  std::size_t tasks = 0;  ///< Its unfinished tasks that need it.
  index_claim next;       ///< For the task of a submitted job that it has been admitted to and has not started.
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
  /// Gives the ticket back, unless a task needs it, and also a claim for a task that was not started.
  void return_ticket(ticket& own) noexcept {
    give_back(own.next);
    if (own.number != 0 && own.tasks == 0)
      indices_[std::exchange(own.number, 0)].is_ticket_held.store(false, std::memory_order_release);
  }

  /// Called as the running fiber starts a task of that job. Gives it the claim that was made for the task.
  void begin_task(worker& self, const job& its_job) noexcept;

  /// The index of the running task. Throws std::bad_alloc, or usage_error if other threads have them all.
  unsigned find(worker& self);
  void give_back(index_claim& claim) noexcept {
    if (claim.key != 0) release(std::exchange(claim, {}));
  }

 private:
  struct holder {
    const worker* thread;
    std::size_t tasks = 0;
  };

  struct alignas(cache_line) index_state {
    std::atomic<bool> is_ticket_held{false};
    spin_lock lock;
    std::map<std::uint64_t, holder> holders;
  };

  bool is_stand_in(const worker& self) const noexcept;
  const worker* holder_of(index_claim claim) noexcept;
  std::optional<unsigned> find_for(const worker& self, std::uint64_t key) noexcept;
  index_claim claim_for(const worker& self, std::uint64_t key);
  bool reserve(worker& self, std::uint64_t key) noexcept;
  void release(index_claim claim) noexcept;

  std::vector<index_state> indices_;
  std::atomic<std::uint64_t> last_key_{0};
  std::atomic<std::size_t> strays_{0};  // While there is none, each thread but a stand-in can claim its default index.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
