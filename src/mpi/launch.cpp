#include "mpi/launch.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <fstream>
#include <spdag/detail/scope_guard.hpp>
#include <spdag/scheduler.hpp>
#include <thread>

#include "mpi/binding.hpp"
#include "mpi/hash.hpp"
#include "mpi/team_state.hpp"
#include "platform/affinity.hpp"
#include "platform/executable.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

std::uint64_t hash_of_executable() {
  std::ifstream file(own_executable, std::ios::binary);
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

/// Guarded by the MPI lock, and never destroyed, since a team may be a static object.
struct process_state {
  std::weak_ptr<mpi_session> running;
  pid_t finaliser = 0;  ///< The process in which spdag has to finalise MPI, if any. The child of a fork() must not.
  std::list<team_state*> orphans;
};

process_state& process() {
  static auto* const state = new process_state;
  return *state;
}

// MPICH can abort if it is finalised with a window open. Open MPI leaves the memory readable, which programs may rely
// on.
#ifdef OPEN_MPI
constexpr bool must_close_windows = false;
#else
constexpr bool must_close_windows = true;
#endif

// Unlike a thread's id, this cannot pass to a later thread.
thread_local bool has_started_mpi = false;

/// Needs the MPI lock.
bool is_finalize_due() noexcept {
  return process().finaliser == getpid() && process().running.expired() && !is_changing && !mpi_session::is_over();
}

void finalise(mpi_guard guard) noexcept {
  is_changing = true;
  guard.unlock();
  MPI_Finalize();
  is_changing = false;
}

void finalise_if_due() noexcept {
  if (mpi_guard guard = lock_mpi(); has_started_mpi && is_finalize_due()) finalise(std::move(guard));
}

void end_thread() noexcept {
  if (has_started_mpi) mpi_session::destroy_orphans();
  finalise_if_due();
}

// If the right thread can no longer do it, the wrong one is better than none, for which a launcher fails the job.
void end_process() noexcept {
  end_thread();
  mpi_guard guard = lock_mpi();
  if (!is_finalize_due()) return;
  static_cast<void>(
      std::fputs("spdag: MPI is being finalised by another thread than the one that made the first team, which its "
                 "standard forbids. Make the first team on the main thread.\n",
                 stderr));
  finalise(std::move(guard));
}

// The last team may end on another thread, and then this one finalises MPI as it ends itself. These are made after MPI
// has started, so that they run before its own exit handlers.
void finalise_when_this_thread_ends() {
  has_started_mpi = true;
  static const scope_guard at_exit(end_process);
  if (is_main_thread()) return;
  thread_local const scope_guard at_thread_exit(end_thread);
}

}  // namespace

bool mpi_session::is_over() noexcept {
  int finalised = 0;
  MPI_Finalized(&finalised);
  return finalised != 0;
}

std::shared_ptr<mpi_session> mpi_session::join() {
  std::shared_ptr<mpi_session> session;
  mpi_guard guard = lock_mpi_once_settled();
  if (is_over())
    throw usage_error(
        "spdag: MPI has been finalised and cannot start again; keep one team for the whole run, or start MPI yourself");
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) {
    is_changing = true;
    const scope_guard changed([] { is_changing = false; });
    guard.unlock();
    int level = 0;
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level), "MPI_Init_thread");
    finalise_when_this_thread_ends();
    guard.lock();
    process().finaliser = getpid();
  }
  learn_thread_level();
  check_may_call_mpi();
  session = process().running.lock();
  if (!session) {
    process().running = session = std::make_shared<mpi_session>();
    if (is_funneled() || must_close_windows) session->watch_for_finalize();
  }
  guard.unlock();
  destroy_orphans();
  return session;
}

// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, while all of MPI still works.
void mpi_session::watch_for_finalize() {
  const auto on_delete = [](MPI_Comm, int key, void* own_key, void*) -> int {
    MPI_Comm_free_keyval(&key);
    // The session's destructor deletes the attribute too, and has then cleared its key.
    if (std::exchange(*static_cast<int*>(own_key), MPI_KEYVAL_INVALID) == MPI_KEYVAL_INVALID) return MPI_SUCCESS;
    destroy_orphans();
    try {
      if (must_close_windows) window_table::close_all();
      return MPI_SUCCESS;
    } catch (const std::exception&) {
      return MPI_ERR_OTHER;
    }
  };
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &finalize_key_, nullptr),
            "MPI_Comm_create_keyval");
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, finalize_key_, &finalize_key_), "MPI_Comm_set_attr");
}

mpi_session::~mpi_session() {
  if (const mpi_guard guard = lock_mpi(); finalize_key_ != MPI_KEYVAL_INVALID)
    MPI_Comm_delete_attr(MPI_COMM_SELF, std::exchange(finalize_key_, MPI_KEYVAL_INVALID));
  finalise_if_due();
}

void mpi_session::never_finalise() noexcept { process().finaliser = 0; }

void mpi_session::dispose(team_state* team) noexcept {
  team->note_unwinding();
  if (!may_call_mpi()) {
    const mpi_guard guard = lock_mpi();
    process().orphans.push_back(team);
    return;
  }
  destroy_orphans();
  delete team;
}

// They go in the order in which they ended, which is the order in which the other ranks wait for them.
void mpi_session::destroy_orphans() noexcept {
  if (!is_funneled()) return;
  mpi_guard guard = lock_mpi();
  const std::list<team_state*> orphans = std::exchange(process().orphans, {});
  guard.unlock();
  for (const team_state* each : orphans) delete each;
}

rank_setup rank_setup::find() { return {is_confined_to_one_core(), is_funneled() && worker_count() > 1}; }

void check_launch(MPI_Comm comm, rank_setup own) {
  static const std::uint64_t own_hash = hash_of_executable();
  static bool has_warned = false;
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  std::uint64_t first_hash = own_hash;
  check_mpi(MPI_Bcast(&first_hash, 1, MPI_UINT64_T, 0, comm), "MPI_Bcast");
  const auto own_if = [rank](bool condition) { return condition ? rank : INT_MAX; };
  std::array lowest{own_if(own_hash != first_hash), own_if(own.has_too_many_workers),
                    own_if(!has_warned && own.is_confined)};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, lowest.data(), static_cast<int>(lowest.size()), MPI_INT, MPI_MIN, comm),
            "MPI_Allreduce");
  const auto [different, crowded, confined] = lowest;
  if (crowded != INT_MAX) throw usage_error(several_workers + (" on rank " + std::to_string(crowded)));
  if (different != INT_MAX)
    throw usage_error("spdag: ranks 0 and " + std::to_string(different) + " run different executables");
  has_warned = has_warned || confined != INT_MAX;
  if (confined != rank) return;
  static_cast<void>(std::fprintf(
      stderr,
      "spdag: rank %d is bound to one core, and so its workers use no other. Launch with --bind-to none or "
      "--cpus-per-task, or set SPDAG_WORKERS if that is intended.\n",
      rank));
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
