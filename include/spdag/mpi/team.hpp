#pragma once

/// @addtogroup topic_mpi

#include <spdag/detail/hide_macros.hpp>

#include <mpi.h>

#include <memory>
#include <spdag/detail/result.hpp>
#include <spdag/errors.hpp>
#include <string>

namespace spdag {
inline namespace v1 {
namespace detail {

class team_state;
struct finish_state;
struct team_access;

SPDAG_API void run_with_mpi_lock(action body);

}  // namespace detail
namespace mpi {

/// An exception on one rank, as every rank of a collective call sees it. The message names that rank.
class SPDAG_API rank_error : public std::runtime_error {
 public:
  /// Makes the error that says that `rank` failed with the message `cause`.
  rank_error(int rank, const std::string& cause);
  ~rank_error() override;

  /// Returns the rank on which the original exception was thrown.
  int rank() const noexcept { return rank_; }
  /// Returns the original exception's message, which lasts as long as this error does.
  const char* cause() const noexcept { return what() + cause_offset_; }

 private:
  int rank_;
  std::size_t cause_offset_;
};

/// Ranks that work together, on a communicator of their own.
///
/// Every rank makes the same collective calls on a team and on those split from it, in the same order and one at a
/// time. Those are making and destroying it, split, finish, execute_tasks, making a coarray or an event, and
/// starting an asynchronous collective. Destroying it waits for those that are pending.
class SPDAG_API team {
 public:
  /// Makes a team of the ranks of `members`, on a duplicate of that communicator. It is collective, and blocks as
  /// MPI_Comm_dup does.
  ///
  /// It starts MPI unless that is running. If so, this thread finalises it: with the last team, or as it ends itself if
  /// that team ends on another thread.
  ///
  /// Throws usage_error if `members` is null or an intercommunicator, if the ranks run different executables, if MPI
  /// has been finalised, or if there are several workers and MPI was started with less than MPI_THREAD_SERIALIZED. At
  /// such a level, this and every other call that needs MPI also throws it on any thread but the one that started MPI.
  explicit team(MPI_Comm members = MPI_COMM_WORLD);
  /// Takes over `other`. Using a team that has been moved from throws usage_error.
  team(team&& other) noexcept;
  /// Gives up this team, as the destructor does, and takes over `other`.
  team& operator=(team&& other) noexcept;
  /// Waits for the team's pending collectives and for the other ranks, and frees the communicator. It is collective.
  /// While a coarray, an event or a split of the team still exists, that is put off until the last of them is
  /// destroyed.
  ~team();

  /// Returns this process's number in the team, from 0 to size() - 1.
  int rank() const;
  /// Returns the number of ranks in the team.
  int size() const;

  /// Returns a team of the ranks that give the same `colour`, in the order of `key` and then of rank. It is collective,
  /// and throws rank_error if any colour is negative.
  team split(int colour, int key = 0);

 private:
  friend struct detail::team_access;

  team(std::shared_ptr<detail::team_state> state, detail::finish_state* call_of) noexcept;

  std::shared_ptr<detail::team_state> state_;
  detail::finish_state* call_of_ = nullptr;  // For the team that a shipped callable is given.
};

/// Calls `f` while spdag makes no MPI call. That is how a task calls MPI while other tasks are using a team. `f` should
/// not wait for another rank's tasks. If `f` returns a reference, the result is a copy. Return a std::ref to avoid
/// that.
template <class F>
detail::result_t<F&> exclusive(F&& f) {
  return detail::call_through(detail::run_with_mpi_lock, f);
}

}  // namespace mpi
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
