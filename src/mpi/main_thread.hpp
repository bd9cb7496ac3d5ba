// MPI's rule for thread levels below MPI_THREAD_SERIALIZED: only the thread that started MPI, its main thread, may call
// it.
//
// Invariant: every path to an MPI call asks here first. A call of the program's throws usage_error. What cannot throw,
// which is spdag's own messages and a team's destructor, is left for the main thread to do.
#pragma once

#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Records MPI's thread level. MPI must be running.
void learn_thread_level() noexcept;

/// Whether MPI is for its main thread only. False before the first team.
bool is_funneled() noexcept;

bool may_call_mpi() noexcept;

/// Throws usage_error unless may_call_mpi().
void check_may_call_mpi();

inline constexpr const char* off_main_thread =
    "spdag: at this thread level only the thread that started MPI may call it; start MPI with MPI_Init_thread and "
    "MPI_THREAD_SERIALIZED";
inline constexpr const char* several_workers =
    "spdag: workers take turns to call MPI, so start it with MPI_Init_thread and MPI_THREAD_SERIALIZED";

}  // namespace detail
}  // namespace v1
}  // namespace spdag
