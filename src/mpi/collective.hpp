// One collective call on one rank.
//
// Invariant: each call has a name that depends only on its place among the calls round it, and all its messages carry
// that name. So when a body throws and its rank skips the calls that it would have made, the other ranks can give those
// up, and what is left of them disturbs no later call. MPI's own collectives could not be given up.
//
// A rank also takes part in one reduction of a team at a time, in the order of its calls, and all reductions use one
// tree. So if ranks make different calls, some parent is sure to get a step that it does not expect. If only the
// descriptions differ, that one call fails on every rank. If the names differ, a rank has left a call out, later names
// cannot be trusted either, and the team is out of step for good.
#pragma once

#include <optional>
#include <spdag/mpi/team.hpp>
#include <vector>

#include "mpi/channel.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct fault {
  /// From a handler. A rank_error keeps its rank.
  static fault current(int own_rank);
  static fault decode(std::string_view bytes);
  std::string encode() const;
  [[noreturn]] void raise() const { throw mpi::rank_error(rank, cause); }

  int rank;
  std::string cause;
};

struct held_message {
  int sender;
  message_header header;
  std::string payload;
};

class collective {
 public:
  /// Throws usage_error for the team of a shipped call.
  collective(const mpi::team& members, std::string what);
  collective(team_state& its_team, collective_id name, std::string what);
  collective(const collective&) = delete;
  collective& operator=(const collective&) = delete;
  virtual ~collective() = default;

  struct contribution {
    std::optional<fault> error;
    std::string value;
  };
  using adder = function_ref<std::string(std::string_view, std::string_view)>;

  /// Adds up the ranks' values along a binary tree, in rank order, and gives each the total, or else the error of the
  /// lowest rank. Throws rank_error if a rank has deserted a call round this one.
  contribution reduce(contribution own, adder add);
  /// The same, throwing any error. What `make` throws is this rank's.
  std::string agree(function_ref<std::string()> make, adder add);

  /// Polls until `condition`, which is called with the MPI lock, holds. Throws as throw_if_deserted does.
  void await(function_ref<bool()> condition) const;
  /// Waits until all that this rank has sent has arrived.
  void flush();

  // These need the MPI lock.
  virtual wait_state waiting_state() const noexcept { return wait_state::idle; }
  /// Whether the asynchronous calls that come before this one have ended.
  virtual bool has_its_turn() const noexcept;
  /// Whether it would wait for an asynchronous call that began inside it now.
  virtual bool awaits_inner_calls() const noexcept { return false; }
  virtual void receive(held_message message);
  /// Called when this call or one round it fails.
  virtual void on_failure() noexcept {}
  /// Throws rank_error if this call or one round it has failed.
  void throw_if_failed() const;
  void throw_if_deserted() const;

  team_state& team;
  collective* const outer;
  const collective_id id;
  /// What the ranks must agree on, in words for an error message.
  const std::string description;
  std::map<MPI_Comm, std::uint64_t> inner_calls;
  std::size_t pending_inner_calls = 0;  ///< Asynchronous ones, which refer to this call until they end.
  std::optional<fault> error;
  bool is_deserted = false;
  /// A wait that lasts until then throws std::runtime_error.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();

 private:
  contribution await_step(int sender);
  /// Gives the number of its parcel.
  std::uint64_t send_step(int rank, const contribution& value);
  contribution read_step(held_message step) const;
  void check_for_omission(int awaited);
  std::string describe_mismatch(int other, std::string_view its_call) const;

  std::optional<fault> refusal_;
  std::uint32_t reductions_ = 0;
  std::vector<held_message> steps_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
