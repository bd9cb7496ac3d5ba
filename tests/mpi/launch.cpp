// Ways to start and end a program, for launch.sh.
#include <csignal>
#include <cstdio>
#include <spdag/mpi.hpp>

namespace {

const char* state_of_mpi() {
  int started = 0, ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return ended != 0 ? "finalised" : started != 0 ? "running" : "not started";
}

void run(const std::string& way) {
  int level = 0;
  if (way == "single") MPI_Init(nullptr, nullptr);
  if (way == "adopt" || way == "finalise_first") MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  {
    const spdag::mpi::team first;
    const spdag::mpi::team second;
    const spdag::mpi::coarray<int> cells(second, 1);
    if (way == "unwind" && second.rank() == 1) throw std::runtime_error("alone");
    spdag::mpi::finish(second, [&] {
      if (way == "die" && second.rank() == 1) std::raise(SIGKILL);
    });
    if (way == "finalise_first") MPI_Finalize();
  }
  std::printf("MPI is %s\n", state_of_mpi());
  if (way == "adopt") MPI_Finalize();
  if (way == "restart") const spdag::mpi::team again;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::string way = argc > 1 ? argv[1] : "--help";
    way == "--help" ? void(std::puts("usage: mpi_launch WAY")) : run(way);
    return 0;
  } catch (const std::exception& error) {
    std::puts(error.what());
    std::fflush(stdout);
    return 1;
  }
}
