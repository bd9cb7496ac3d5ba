// The windows behind a team's coarrays, as in section 3.2.1 of Yang's thesis: allocated by MPI, and locked for their
// whole life. Everything here needs the MPI lock.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "mpi/progress.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Transfers are numbered through the process, so that a wait need not include those that start after it.
using transfer_number = std::uint64_t;

struct window {
  static constexpr transfer_number none = UINT64_MAX;
  static inline transfer_number latest = 0;

  /// Notes a transfer, and gives the place for its request.
  MPI_Request* begin_transfer();
  /// How many transfers have completed locally, in the order of their start.
  std::uint64_t retire();
  std::uint64_t started() const noexcept { return retired + transfers.size(); }
  /// Whether the transfers up to `last` have completed at their targets. It blocks only for targets that have just
  /// answered.
  bool is_complete(transfer_number last);

  MPI_Win handle = MPI_WIN_NULL;
  char* base = nullptr;
  std::vector<unsigned char> starts;  ///< Where the elements begin on each rank.
  std::deque<MPI_Request> transfers;
  std::uint64_t retired = 0;
  std::size_t copies = 0;  ///< Calls of copy_async that have yet to read or write it.
  bool is_released = false;

  // Transfers are completed in rounds. These are the next round's, and then the one's that is under way.
  transfer_number first_waiting = none;
  std::set<int> written;
  transfer_number first_in_round = none;
  std::uint64_t round_ends_at = 0;
  std::map<int, char> probes;
};

class window_table {
 public:
  /// Collective and blocking.
  window& allocate(MPI_Comm comm, std::size_t bytes);
  /// A byte for each window, which says whether this rank has finished with it.
  std::string released() const;
  /// Collective and blocking: frees those that `agreed` marks.
  void free(std::string_view agreed);
  void free_all() { free(std::string(windows_.size(), 1)); }

  // These cover the windows of every team, and the copies between them.
  static bool are_all_complete(transfer_number last = window::latest);
  /// Orders this rank's own accesses to its parts with other ranks' transfers.
  static void synchronise_all();
  /// Collective and blocking, for MPI_Finalize. Coarrays may outlive it, and can then only be destroyed.
  static void close_all();

  window_table();
  window_table(const window_table&) = delete;
  window_table& operator=(const window_table&) = delete;
  ~window_table();

 private:
  std::list<window> windows_, closed_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
