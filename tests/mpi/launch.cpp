// Ways to start and end a program, for launch.sh.
#include <csignal>
#include <cstdio>
#include <future>
#include <optional>
#include <spdag/mpi.hpp>
#include <thread>

namespace {

thread_local bool has_started_mpi = false;
std::function<void()> while_starting = [] {};

const char* state_of_mpi() {
  int started = 0, ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return ended != 0 ? "finalised" : started != 0 ? "running" : "not started";
}

template <class F>
auto on_new_thread(F f) {
  return std::async(std::launch::async, std::move(f)).get();
}

void end_a_team_elsewhere() {
  std::optional<spdag::mpi::team> only(std::in_place);
  const bool is_first = only->rank() == 0;
  is_first ? on_new_thread([&] { only.reset(); }) : only.reset();
  if (is_first) std::printf("MPI is %s\n", state_of_mpi());
}

void make_a_team_while_mpi_starts() {
  using namespace std::chrono_literals;
  std::future<spdag::mpi::team> second;
  while_starting = [&] {
    while_starting = [] { throw std::logic_error("MPI was started twice"); };
    second = std::async(std::launch::async, [] { return spdag::mpi::team(MPI_COMM_SELF); });
    if (second.wait_for(200ms) == std::future_status::timeout) std::puts("the second team waits");
  };
  const spdag::mpi::team first;
  std::printf("it has %d rank\n", second.get().size());
}

/// False if `way` is not one of those that use threads.
bool run_with_threads(const std::string& way) {
  if (way == "end_elsewhere") {
    end_a_team_elsewhere();
  } else if (way == "end_elsewhere_and_go_on") {
    end_a_team_elsewhere();
    end_a_team_elsewhere();
  } else if (way == "start_and_end_elsewhere") {
    on_new_thread(end_a_team_elsewhere);
    std::printf("then MPI is %s\n", state_of_mpi());
  } else if (way == "outlive_the_starter") {
    on_new_thread([] { return spdag::mpi::team(); });
    has_started_mpi = true;  // No other thread is left to finalise it.
  } else if (way == "funneled_end_elsewhere") {
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
    end_a_team_elsewhere();
    MPI_Finalize();
  } else if (way == "race_to_start") {
    make_a_team_while_mpi_starts();
  } else {
    return false;
  }
  return true;
}

void run(const std::string& way) {
  if (run_with_threads(way)) return;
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

// NOLINTBEGIN(readability-identifier-naming)

extern "C" int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  std::function<void()>{while_starting}();
  has_started_mpi = true;
  return PMPI_Init_thread(argc, argv, required, provided);
}

extern "C" int MPI_Finalize() {
  if (!has_started_mpi) std::abort();
  std::puts("finalising");
  return PMPI_Finalize();
}

// NOLINTEND(readability-identifier-naming)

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
