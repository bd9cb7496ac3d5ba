// A team's asynchronous collectives, from their calls until their futures are ready.
//
// Invariant: while there are any, one job of the progress thread is running the oldest. None can end before every rank
// has made it, and so all the earlier ones too, so taking them in order cannot deadlock. The others hold no stack.
#pragma once

#include <deque>

#include "mpi/collective.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class progress_thread;

class pending_call : public collective {
 public:
  using collective::collective;

  /// Takes this rank's part in the call, and makes its future ready.
  virtual void run() noexcept = 0;

 private:
  bool has_its_turn() const noexcept override { return true; }
};

/// These need the MPI lock.
class pending_calls {
 public:
  void add(std::unique_ptr<pending_call> call, progress_thread& server);
  collective* find(collective_id name) const noexcept;
  bool is_empty() const noexcept { return in_order_.empty(); }

 private:
  void run_all() noexcept;

  std::deque<std::unique_ptr<pending_call>> in_order_;
  std::map<std::uint64_t, collective*> by_path_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
