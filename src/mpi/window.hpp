// The windows behind a team's coarrays, as in section 3.2.1 of Yang's thesis: allocated by MPI, and locked for their
// whole life. Everything here needs the MPI lock.
#pragma once

#include <deque>
#include <list>
#include <set>
#include <string>
#include <vector>

#include "mpi/progress.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct window {
  /// How many transfers have completed locally, in the order of their start.
  std::uint64_t retire();
  std::uint64_t started() const noexcept { return retired + transfers.size(); }
  /// Whether every put so far has reached its target. It blocks only for targets that have just answered.
  bool try_complete();

  MPI_Win handle = MPI_WIN_NULL;
  char* base = nullptr;
  std::vector<unsigned char> starts;  ///< Where the elements begin on each rank.
  std::deque<MPI_Request> transfers;
  std::uint64_t retired = 0;
  std::set<int> written, probed;
  std::deque<char> probes;
  bool is_released = false;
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

  bool try_complete();
  /// Orders this rank's own accesses to its parts with other ranks' transfers.
  void synchronise();

 private:
  std::list<window> windows_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
