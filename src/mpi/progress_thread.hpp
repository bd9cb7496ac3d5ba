// The thread that serves pending futures.
//
// Invariant: it has a job only while a future is pending, and that job makes no MPI call once it has made the last of
// them ready. It is a scheduler of its own, so that a program whose workers are all computing, spinning or blocked does
// not hold up the other ranks.
#pragma once

#include <memory>
#include <spdag/scheduler.hpp>

#include "mpi/progress.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class progress_thread {
 public:
  /// The process's thread, which ends when nobody holds it. Call it without the MPI lock. Throws usage_error if MPI was
  /// started with less than MPI_THREAD_SERIALIZED.
  static std::shared_ptr<progress_thread> join();

  progress_thread();

  template <class Job>
  void start(Job job) {
    worker_.submit(std::move(job));
  }

 private:
  scheduler worker_;
};

/// Collective. Returns when every rank of `comm` has come, so that a blocking call on it cannot keep the lock from a
/// future that some of them are still waiting for.
void meet_before_blocking(MPI_Comm comm, mpi_guard& guard);

}  // namespace detail
}  // namespace v1
}  // namespace spdag
