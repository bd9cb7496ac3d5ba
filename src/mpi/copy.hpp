#pragma once

#include "mpi/window.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Whether the calls of copy_async up to `last` have ended, and their futures are ready. Needs the MPI lock.
bool have_copies_ended(transfer_number last) noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
