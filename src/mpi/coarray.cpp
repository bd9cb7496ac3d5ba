#include <cstring>
#include <spdag/detail/scope_guard.hpp>
#include <spdag/mpi/coarray.hpp>
#include <spdag/mpi/codec.hpp>
#include <thread>

#include "mpi/team_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// The first byte of a window is what window::is_complete reads. The elements start after it, at their alignment on
// every rank.
constexpr std::size_t margin = 64;
constexpr std::size_t largest_transfer = std::size_t{1} << 30;

/// A count, and then the marks of window_table::released.
std::string reconcile(std::string_view left, std::string_view right) {
  const auto count = mpi::decoder(left).get<std::uint64_t>(), other = mpi::decoder(right).get<std::uint64_t>();
  if (count != other)
    throw std::invalid_argument("the ranks give a coarray different sizes: " + std::to_string(count) + " and " +
                                std::to_string(other));
  std::string both(left);
  for (std::size_t i = sizeof count; i < both.size(); ++i) both[i] = std::min(both[i], right[i]);
  return both;
}

/// Calls `start(done, length, request)` for pieces that MPI's int can count.
template <class Start>
void transfer(window& through, std::size_t bytes, const char* function, Start start) {
  through.retire();
  for (std::size_t done = 0; done < bytes; done += largest_transfer) {
    check_mpi(start(done, static_cast<int>(std::min(largest_transfer, bytes - done)), through.begin_transfer()),
              function);
  }
}

}  // namespace

coarray_base::coarray_base(const mpi::team& members, std::size_t count, std::size_t element_size)
    : team_(team_access::for_collective(members)), count_(count), element_size_(element_size) {
  agreement making(members, "the constructor of a coarray");
  const auto propose = [&] {
    if (count > (PTRDIFF_MAX - 4 * margin) / element_size)
      throw std::length_error("a coarray of " + std::to_string(count) + " elements is too large");
    std::string bytes;
    mpi::encoder(bytes).put(std::uint64_t{count});
    const mpi_guard guard = lock_mpi();
    return bytes + team_->windows.released();
  };
  const std::string agreed = making.agree(propose, &reconcile);
  const std::size_t bytes = count * element_size;
  const mpi_guard guard = lock_mpi();
  team_->windows.free(agreed.substr(sizeof(std::uint64_t)));
  window_ = &team_->windows.allocate(team_->comm, (bytes + 3 * margin - 1) / margin * margin);
  // MPI aligns each rank's memory as it likes.
  const auto padding =
      static_cast<unsigned char>(margin + (0 - reinterpret_cast<std::uintptr_t>(window_->base)) % margin);
  local_ = window_->base + padding;
  std::memset(window_->base, 0, padding + bytes);
  window_table::synchronise_all();
  window_->starts.resize(static_cast<std::size_t>(team_->size));
  check_mpi(MPI_Allgather(&padding, 1, MPI_BYTE, window_->starts.data(), 1, MPI_BYTE, team_->comm), "MPI_Allgather");
}

coarray_base::~coarray_base() {
  try {
    poll_until([this] {
      return over_if(mpi_session::is_over() || (window_->copies == 0 && window_->is_complete(window::latest)));
    });
  } catch (const std::exception&) {  // MPI has failed, and the team's next call will say so.
  }
  const mpi_guard guard = lock_mpi();
  window_->is_released = true;
}

MPI_Aint coarray_base::displacement(int rank, std::size_t offset, std::size_t count) const {
  team_->check_rank(rank);
  if (offset <= count_ && count <= count_ - offset)
    return static_cast<MPI_Aint>(window_->starts[static_cast<std::size_t>(rank)] + offset * element_size_);
  throw std::out_of_range("spdag: " + std::to_string(count) + " elements at offset " + std::to_string(offset) +
                          " do not fit a coarray of " + std::to_string(count_));
}

void coarray_base::put(int rank, std::size_t offset, const void* source, std::size_t count, bool waits) const {
  const MPI_Aint at = displacement(rank, offset, count);
  mpi_guard guard = lock_mpi();
  window_->written.insert(rank);
  transfer(*window_, count * element_size_, "MPI_Rput", [&](std::size_t done, int length, MPI_Request* request) {
    return MPI_Rput(static_cast<const char*>(source) + done, length, MPI_BYTE, rank, at + static_cast<MPI_Aint>(done),
                    length, MPI_BYTE, window_->handle, request);
  });
  const transfer_number own = window::latest;
  guard.unlock();
  if (waits) poll_until([&] { return over_if(window_->is_complete(own)); });
}

void coarray_base::get(int rank, std::size_t offset, void* destination, std::size_t count, bool waits) const {
  const MPI_Aint at = displacement(rank, offset, count);
  mpi_guard guard = lock_mpi();
  transfer(*window_, count * element_size_, "MPI_Rget", [&](std::size_t done, int length, MPI_Request* request) {
    return MPI_Rget(static_cast<char*>(destination) + done, length, MPI_BYTE, rank, at + static_cast<MPI_Aint>(done),
                    length, MPI_BYTE, window_->handle, request);
  });
  const std::uint64_t own = window_->started();
  guard.unlock();
  if (waits) poll_until([&] { return over_if(window_->retire() >= own); });
}

void coarray_base::cofence() {
  std::optional<std::uint64_t> earlier;
  poll_until([&] {
    if (!earlier) earlier = window_->started();
    return over_if(window_->retire() >= *earlier);
  });
}

}  // namespace detail
namespace mpi {

event::event(const team& members) : team_(detail::team_access::for_collective(members)), id_(team_->next_id().path) {}

event::~event() {
  const detail::mpi_guard guard = detail::lock_mpi();
  team_->notifications.erase(id_);
}

void event::notify(int rank) {
  team_->check_rank(rank);
  std::optional<detail::transfer_number> last;
  detail::poll_until([&] {
    if (!last) last = detail::window::latest;
    return detail::over_if(detail::window_table::are_all_complete(*last));
  });
  const detail::mpi_guard guard = detail::lock_mpi();
  team_->send(rank, {detail::message_kind::notify, 0, {0, id_}, 0}, {});
}

// Needs the MPI lock.
bool event::take(std::size_t count) {
  if (std::size_t& held = team_->notifications[id_]; held >= count) {
    held -= count;
    detail::window_table::synchronise_all();
    return true;
  }
  if (const detail::collective* enclosing = team_->innermost()) enclosing->throw_if_failed();
  team_->throw_if_departed(UINT64_MAX - 1);
  return false;
}

void event::wait(std::size_t count) {
  detail::poll_until([&] { return detail::over_if(take(count)); });
}

bool event::try_wait(std::size_t count) {
  detail::mpi_guard guard = detail::lock_mpi();
  detail::poll_once();
  if (take(count)) return true;
  // The lock is not fair, and a caller that tries in a loop would keep it from the thread that it is waiting for.
  guard.unlock();
  std::this_thread::yield();
  return false;
}

}  // namespace mpi
}  // namespace v1
}  // namespace spdag
