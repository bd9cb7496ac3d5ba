// Messages between the ranks of one communicator. Everything here needs the MPI lock.
//
// Sends are synchronous, so once none is in flight all have been received. A message that can wait joins others behind
// one that is in flight to the same rank.
#pragma once

#include <deque>
#include <map>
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
  departure,  ///< An exception is destroying the sender's team.
  refusal,    ///< The sender may not call MPI from where it made this collective call, and has skipped it.
  tree,       ///< A step of a reduction.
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
  bool is_flushed() const noexcept { return routes_.empty(); }

 private:
  struct parcel {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  struct route {
    std::deque<parcel> in_flight;
    std::string waiting;
  };

  void start_receives();
  static bool is_done(parcel& moving);
  static bool retire(route& way);
  void dispatch(int rank, route& way);

  MPI_Comm comm_;
  std::map<int, route> routes_;
  std::map<int, std::deque<parcel>> arriving_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
