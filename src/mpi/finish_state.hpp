// A collective finish, with the termination detection of Yang's thesis (section 3.2.5).
//
// Invariant: a wave adds up the calls sent less the calls completed. A rank joins it only when it is idle, so whatever
// runs later descends from a call that the wave counts as sent and not as completed. A call that was sent after its
// sender joined is counted as completed only in the next wave, where it cannot cancel such a call out. So a total of
// zero means that nothing is left. A rank also waits until all that it sent has arrived, so there is at most one wave
// for each link of the longest chain of calls, and one more.
#pragma once

#include <array>
#include <spdag/mpi/codec.hpp>
#include <spdag/sync.hpp>

#include "mpi/team_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct finish_state : collective {
  finish_state(const mpi::team& its_members, const char* what) : collective(its_members, what), members(its_members) {}

  /// The finish that a call shipped through `members` belongs to. Needs the MPI lock.
  static finish_state& for_ship(const mpi::team& members);

  void run(action body);

  /// Needs the MPI lock.
  void send_counted(int rank, message_kind kind, std::uint64_t type, std::string_view payload);
  /// Now and then, gives the calls that a body has shipped a moment to be taken, so that they do not pile up.
  void pace_shipping();

  void receive(held_message message) override;

  const mpi::team& members;

 protected:
  virtual void perform(const held_message& call);
  /// Called with the MPI lock.
  virtual void on_idle() {}

 private:
  class started_call;

  wait_state waiting_state() const noexcept override { return running_ > 0 ? wait_state::busy : wait_state::idle; }
  bool awaits_inner_calls() const noexcept override { return running_ > 0; }
  void count_completed(const held_message& call) noexcept { --balance_[call.header.wave > waves_ ? 1 : 0]; }
  void note_error(const fault& heard) noexcept;
  void fail(bool deserts) noexcept;
  static void give_up(finish_state* self) noexcept;
  void end_task();
  void run_body(action body) noexcept;
  void dispatch();
  void converge();
  void abandon_inner_calls();

  std::deque<held_message> inbox_;
  semaphore arrivals_{0};
  std::size_t running_ = 1;  // The body, and the calls that have arrived and not completed.
  std::array<std::int64_t, 2> balance_{};
  std::uint32_t waves_ = 0;
  std::atomic<std::size_t> shipped_{0};
  bool is_over_ = false;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
