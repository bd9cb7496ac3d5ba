/// @addtogroup topic_mpi
/// `<spdag/mpi.hpp>` has task reductions, function shipping, coarrays and collectives over MPI-3. Link `spdag::mpi`.
#pragma once

#include <spdag/mpi/coarray.hpp>
#include <spdag/mpi/codec.hpp>
#include <spdag/mpi/collectives.hpp>
#include <spdag/mpi/execute_tasks.hpp>
#include <spdag/mpi/ship.hpp>
#include <spdag/mpi/team.hpp>
