// One rank's side of a team: its communicator, the collective calls that are under way, its events and its windows.
#pragma once

#include <list>

#include "mpi/collective.hpp"
#include "mpi/launch.hpp"
#include "mpi/main_thread.hpp"
#include "mpi/pending_calls.hpp"
#include "mpi/progress_thread.hpp"
#include "mpi/window.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class team_state final : private pollable {
 public:
  /// Takes `own`. Needs the MPI lock.
  team_state(std::shared_ptr<mpi_session> its_session, MPI_Comm own, std::shared_ptr<team_state> whole = nullptr);
  ~team_state();
  /// Called by the thread that lets go of the team, which may not be the one that destroys it.
  void note_unwinding() noexcept { was_unwound_ = std::uncaught_exceptions() > exceptions_at_start_; }

  /// Throws std::out_of_range.
  void check_rank(int other) const;
  /// Throws usage_error in place of a collective call, which then throws rank_error on the other ranks.
  [[noreturn]] void refuse(collective_id call, const char* reason);

  /// These take the MPI lock. `open` gives the call any messages that came early.
  collective* innermost() const;  ///< Of this team, or else of one that it was split from.
  collective_id next_id();
  void open(collective& call);
  void close(const collective& call) noexcept;

  /// The thread that serves this team's futures, which the first call starts. Call it without the MPI lock. Throws
  /// usage_error if MPI does not allow that thread.
  progress_thread& server();

  // These need the MPI lock.
  void send(int to, const message_header& header, std::string_view payload);
  void hand_early_messages_to(collective& call);
  /// Has every rank's outermost calls fail, from the one of this number on, unless a rank has done so already.
  void depart(std::uint64_t first_lost, const fault& reason);
  /// Throws rank_error if a departure has lost the outermost call of this number.
  void throw_if_departed(std::uint64_t outermost) const;
  bool is_flushed() const noexcept { return messages.is_flushed(); }

  const std::shared_ptr<mpi_session> session;
  MPI_Comm comm;
  int rank = 0, size = 0;
  std::map<std::uint64_t, std::size_t> notifications;
  window_table windows;
  channel messages;
  pending_calls pending;
  /// For each child in the tree, the call that its last step belongs to, until that call has read it.
  std::map<int, collective_id> unread_steps;
  /// The latest outermost call that a rank is known to have refused, or to have refused a call in.
  std::optional<std::uint64_t> last_refused;

 private:
  bool poll() override;
  void deliver(int sender, const message_header& header, std::string_view payload);
  void take_leave(bool is_unwinding);
  void abandon_pending_calls(mpi_guard& guard);

  std::shared_ptr<team_state> whole_;
  std::optional<std::pair<std::uint64_t, fault>> departure_;
  std::shared_ptr<progress_thread> server_;
  collective* innermost_ = nullptr;
  std::uint64_t outermost_calls_ = 0;
  std::multimap<collective_id, held_message> early_;
  bool was_unwound_ = false;
  const int exceptions_at_start_ = std::uncaught_exceptions();
};

struct team_access {
  /// Throws usage_error for a team that has been moved from.
  static const std::shared_ptr<team_state>& state_of(const mpi::team& members);
  /// Also throws it for the team of a shipped call.
  static const std::shared_ptr<team_state>& for_collective(const mpi::team& members);

  static mpi::team view(const mpi::team& members, finish_state& call_of) noexcept { return {members.state_, &call_of}; }
  static finish_state* finish_of(const mpi::team& members) noexcept { return members.call_of_; }
};

/// A collective call that only reduces.
struct agreement final : collective {
  agreement(const mpi::team& members, const char* what) : collective(members, what) { team.open(*this); }
  agreement(team_state& members, collective_id name, const char* what) : collective(members, name, what) {
    team.open(*this);
  }
  ~agreement() override { team.close(*this); }

  void barrier() {
    agree([] { return std::string(); }, [](std::string_view, std::string_view) { return std::string(); });
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
