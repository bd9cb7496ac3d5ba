#pragma once

#include <gtest/gtest.h>

#include <spdag/mpi.hpp>
#include <spdag/spdag.hpp>

#include "support/errors.hpp"

namespace ranks {

namespace mpi = spdag::mpi;

mpi::team& world();

/// With the program's own MPI call.
long sum(long own);

/// Runs `body` on this rank with one worker and with three, each with and without delayed messages.
void in_each_setting(const std::function<void()>& body);

/// How many parcels this rank has sent.
long sends();

/// How many times this rank has looked for one.
long probes();

}  // namespace ranks
