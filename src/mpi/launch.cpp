// Starting MPI, and checking how the launcher started the ranks.
#include <sched.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <fstream>
#include <spdag/detail/scope_guard.hpp>
#include <spdag/scheduler.hpp>
#include <thread>

#include "mpi/hash.hpp"
#include "mpi/team_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

std::uint64_t hash_of_executable() {
  std::ifstream file("/proc/self/exe", std::ios::binary);
  std::string block(1 << 16, '\0');
  std::uint64_t hash = 0;
  while (file.read(block.data(), static_cast<std::streamsize>(block.size())).gcount() > 0) {
    hash = mix(hash, std::string_view(block.data(), static_cast<std::size_t>(file.gcount())));
  }
  return hash;
}

// Set while a thread starts or finalises MPI. Both run the loader, so that thread does not hold the MPI lock.
std::atomic<bool> is_changing{false};

// The wait has a limit because the caller may be a plugin's constructor, which keeps the loader from the other thread.
mpi_guard lock_mpi_once_settled() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  for (;; std::this_thread::sleep_for(1ms)) {
    if (mpi_guard guard = lock_mpi(); !is_changing) return guard;
    if (std::chrono::steady_clock::now() > deadline)
      throw usage_error("spdag: another thread is still starting or finalising MPI; make the first team on one thread");
  }
}

}  // namespace

bool mpi_session::is_over() noexcept {
  int finalised = 0;
  MPI_Finalized(&finalised);
  return finalised != 0;
}

std::shared_ptr<mpi_session> mpi_session::join() {
  static auto& running = *new std::weak_ptr<mpi_session>;
  std::shared_ptr<mpi_session> session;
  mpi_guard guard = lock_mpi_once_settled();
  if (is_over())
    throw usage_error(
        "spdag: MPI has been finalised and cannot start again; keep one team for the whole run, or start MPI yourself");
  session = running.lock();
  if (!session) running = session = std::make_shared<mpi_session>();
  int started = 0, level = 0;
  MPI_Initialized(&started);
  if (started == 0) {
    is_changing = true;
    const scope_guard changed([] { is_changing = false; });
    guard.unlock();
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level), "MPI_Init_thread");
    guard.lock();
    session->finalises = true;
  }
  MPI_Query_thread(&level);
  guard.unlock();  // Starting a scheduler may run the loader too.
  if (level < MPI_THREAD_SERIALIZED && worker_count() > 1) {
    throw usage_error(
        "spdag: workers take turns to call MPI, so start it with MPI_Init_thread and MPI_THREAD_SERIALIZED");
  }
  return session;
}

mpi_session::~mpi_session() {
  mpi_guard guard = lock_mpi();
  if (!finalises || is_over()) return;
  is_changing = true;
  guard.unlock();
  MPI_Finalize();
  is_changing = false;
}

bool is_confined_to_one_core() {
  cpu_set_t allowed;
  if (std::getenv("SPDAG_WORKERS") != nullptr || std::thread::hardware_concurrency() <= 1) return false;
  if (sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) != 1) return false;
  // OpenMP may have bound the main thread, which a scheduler sees through. The default one may yet be configured.
  return scheduler().workers() == 1;
}

void check_launch(MPI_Comm comm, bool is_confined) {
  static const std::uint64_t own_hash = hash_of_executable();
  static bool has_warned = false;
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  std::uint64_t first_hash = own_hash;
  check_mpi(MPI_Bcast(&first_hash, 1, MPI_UINT64_T, 0, comm), "MPI_Bcast");
  std::array<int, 2> lowest{own_hash != first_hash ? rank : INT_MAX, !has_warned && is_confined ? rank : INT_MAX};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, lowest.data(), 2, MPI_INT, MPI_MIN, comm), "MPI_Allreduce");
  const auto [different, confined] = lowest;
  if (different != INT_MAX)
    throw usage_error("spdag: ranks 0 and " + std::to_string(different) + " run different executables");
  has_warned = has_warned || confined != INT_MAX;
  if (confined != rank) return;
  static_cast<void>(
      std::fprintf(stderr,
                   "spdag: rank %d is bound to one core, and so has one worker. Launch with --bind-to none or "
                   "--cpus-per-task, or set SPDAG_WORKERS=1 if that is intended.\n",
                   rank));
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
