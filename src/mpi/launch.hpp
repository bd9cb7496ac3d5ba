// Starting and finalising MPI, and checking how the launcher started the ranks.
#pragma once

#include <mpi.h>

#include <memory>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

class team_state;

/// What the teams share. It keeps MPI running, if spdag started it. Call these without the MPI lock, unless they say
/// so.
class mpi_session {
 public:
  /// Throws usage_error.
  static std::shared_ptr<mpi_session> join();
  static bool is_over() noexcept;
  /// Leaves MPI running for good, so that the launcher ends the job. Needs the MPI lock.
  static void never_finalise() noexcept;

  /// Destroys a team. If this thread may not call MPI the team becomes an *orphan*, which the main thread destroys when
  /// it next makes a collective call, or finalises MPI.
  static void dispose(team_state* team) noexcept;
  static void destroy_orphans() noexcept;

  ~mpi_session();

 private:
  void watch_for_finalize();

  int finalize_key_ = MPI_KEYVAL_INVALID;
};

/// How the launcher and the program have set up one rank.
struct rank_setup {
  /// Call it without the MPI lock, since starting a scheduler may run the loader.
  static rank_setup find();

  bool is_confined;
  bool has_too_many_workers;  ///< For MPI's thread level.
};

/// Collective and blocking. Warns of a launcher's binding, and throws usage_error on every rank if the executables
/// differ or a rank has too many workers.
void check_launch(MPI_Comm comm, rank_setup own);

}  // namespace detail
}  // namespace v1
}  // namespace spdag
