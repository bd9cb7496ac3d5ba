#include "mpi/main_thread.hpp"

#include <mpi.h>

#include <atomic>
#include <spdag/errors.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

std::atomic<bool> has_low_level{false};

}  // namespace

// MPI lets any thread ask the questions in this file, at any level.
void learn_thread_level() noexcept {
  int level = 0;
  MPI_Query_thread(&level);
  has_low_level = level < MPI_THREAD_SERIALIZED;
}

bool is_funneled() noexcept { return has_low_level; }

bool may_call_mpi() noexcept {
  if (!is_funneled()) return true;
  int is_finalised = 0, is_main = 0;
  MPI_Finalized(&is_finalised);
  if (is_finalised != 0) return true;  // No thread is then better than another.
  MPI_Is_thread_main(&is_main);
  return is_main != 0;
}

void check_may_call_mpi() {
  if (!may_call_mpi()) throw usage_error(off_main_thread);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
