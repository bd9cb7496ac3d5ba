// Messages between the ranks of one communicator. Everything here needs the MPI lock.
//
// Sends are synchronous, so once none is in flight all have been received. A message that can wait joins others behind
// one that is in flight to the same rank. A block is sent from where it lies and received where it is wanted, with no
// copy here. A message announces it, and whoever is given that message must receive the block at once.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "mpi/progress.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

enum class message_kind : std::uint32_t {
  call,       ///< A shipped callable, or a batch of tasks.
  hunger,     ///< The sender has no tasks.
  failure,    ///< Something has thrown.
  desertion,  ///< A body has thrown, so its rank will not join the collective calls that it would have made.
  departure,  ///< An exception is destroying the sender's team, or the ranks are out of step.
  refusal,    ///< The sender may not call MPI from where it made this collective call, and has skipped it.
  tree,       ///< A step of a reduction.
  objection,  ///< The sender is waiting for a step of another call than this.
  block,      ///< Announces a block, whose size is the header's `type`.
  notify,
};

/// Names a collective call or an event alike on every rank.
struct collective_id {
  bool operator<(const collective_id& other) const noexcept {
    return std::pair(outermost, path) < std::pair(other.outermost, other.path);
  }

  std::uint64_t outermost;  ///< Counts the team's outermost collective calls.
  std::uint64_t path;
};

struct message_header {
  message_kind kind;
  std::uint32_t wave;
  collective_id to;
  std::uint64_t type;
};

class channel {
 public:
  using receiver = function_ref<void(int sender, const message_header&, std::string_view payload)>;

  explicit channel(MPI_Comm own) noexcept : comm_(own) {}

  /// On a thread that may not call MPI, the program's messages throw usage_error, and spdag's wait for the next poll.
  void send(int rank, const message_header& header, std::string_view payload);
  /// Moves messages both ways. True if any arrived or was delivered.
  bool poll(receiver deliver);
  bool is_flushed() const noexcept { return routes_.empty() && blocks_.empty(); }

  /// Parcels are numbered as they leave. Only a shipped call is ever held back.
  std::uint64_t last_parcel() const noexcept { return last_parcel_; }
  bool has_received(int rank, std::uint64_t last) const noexcept;

  /// These keep `owner` until MPI has finished with the bytes.
  void send_block(int rank, collective_id to, std::string_view bytes, std::shared_ptr<void> owner);
  void receive_block(int sender, void* room, std::size_t size, std::shared_ptr<void> owner);
  bool is_moving_blocks() const noexcept { return !blocks_.empty(); }

 private:
  struct parcel {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
    std::uint64_t number = 0;
  };

  struct block {
    std::shared_ptr<void> owner;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  struct route {
    std::deque<parcel> in_flight;
    std::string waiting;
  };

  void start_receives();
  static bool is_done(MPI_Request& request);
  static bool retire(route& way);
  void dispatch(int rank, route& way);

  MPI_Comm comm_;
  std::map<int, route> routes_;
  std::map<int, std::deque<parcel>> arriving_;
  std::list<block> blocks_;
  std::uint64_t last_parcel_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
