// Task reductions, function shipping and coarrays over MPI-3. Link spdag::mpi.
#pragma once

#include <spdag/mpi/coarray.hpp>
#include <spdag/mpi/codec.hpp>
#include <spdag/mpi/execute_tasks.hpp>
#include <spdag/mpi/ship.hpp>
#include <spdag/mpi/team.hpp>
