// Asks for futures where MPI allows no second thread. It succeeds if each is refused, and the team still works.
#include <cstdio>
#include <spdag/mpi.hpp>

namespace {

namespace mpi = spdag::mpi;

template <class Start>
bool is_refused(Start start) {
  try {
    start();
  } catch (const spdag::usage_error& error) {
    return std::string_view(error.what()).find("MPI_THREAD_SERIALIZED") != std::string_view::npos;
  }
  return false;
}

bool are_all_refused() {
  const mpi::team world;
  mpi::coarray<int> cells(world, 2);
  return is_refused([&] { mpi::barrier(world); }) && is_refused([&] { mpi::all_gather(world, 1); }) &&
         is_refused([&] { mpi::copy_async(cells, 0, 0, cells, 0, 1, 1); }) && !mpi::event(world).try_wait() &&
         mpi::finish(world, [] { return true; });
}

}  // namespace

int main() {
  try {
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
    // An MPI may give more than it was asked for.
    const bool is_right = are_all_refused() == (level < MPI_THREAD_SERIALIZED);
    MPI_Finalize();
    return is_right ? 0 : 1;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
