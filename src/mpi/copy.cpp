// copy_async. A copy from this rank is a put, and one to this rank is a get. One between other ranks is a get into a
// buffer here and then a put, so neither of those ranks has to run any of spdag's code.
//
// Invariant: while there are copies, one job of the progress thread takes them through two stages, each in the order of
// their calls. The first ends when the source has been read, and the second when the elements have arrived.
#include "mpi/copy.hpp"

#include <cstring>
#include <spdag/mpi/coarray.hpp>
#include <spdag/promise.hpp>

#include "mpi/team_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class pending_copy {
 public:
  /// Call it without the MPI lock. Throws std::out_of_range or usage_error.
  pending_copy(const coarray_place& to, const coarray_place& from, std::size_t count)
      : to_(to), from_(from), count_(count) {
    to.array.displacement(to.rank, to.offset, count);
    from.array.displacement(from.rank, from.offset, count);
    server = &to.array.team_->server();
    if (!is_here(to) && !is_here(from)) buffer_.resize(count * to.array.element_size_);
  }

  // These need the MPI lock.

  void start() noexcept {
    number = ++window::latest;
    ++source().copies;
    ++destination().copies;
    attempt([this] {
      if (is_here(from_) && is_here(to_)) {
        std::memmove(address_of(to_), address_of(from_), count_ * to_.array.element_size_);
      } else if (is_here(from_)) {
        write(address_of(from_));
      } else {
        from_.array.get(from_.rank, from_.offset, is_here(to_) ? address_of(to_) : buffer_.data(), count_, false);
        read_ends_at_ = source().started();
      }
      return true;
    });
  }

  /// Each of these is called until it has said that its stage is over.
  bool end_reading() noexcept {
    return attempt([this] {
      if (source().retire() < read_ends_at_) return false;
      if (!buffer_.empty()) write(buffer_.data());
      return true;
    });
  }

  bool end_writing() noexcept {
    const bool has_ended = attempt([this] {
      if (!destination().is_complete(last_write_)) return false;
      check_mpi(MPI_Win_sync(destination().handle), "MPI_Win_sync");
      return true;
    });
    if (!has_ended) return false;
    --source().copies;
    --destination().copies;
    return true;
  }

  /// Call it without the MPI lock, since it may start a continuation.
  void publish() { error_ ? result.set_exception(error_) : result.set_value(); }

  progress_thread* server = nullptr;
  transfer_number number = 0;
  promise<void> result;

 private:
  static bool is_here(const coarray_place& place) noexcept { return place.rank == place.array.team_->rank; }
  static char* address_of(const coarray_place& place) noexcept {
    return static_cast<char*>(place.array.local_) + place.offset * place.array.element_size_;
  }
  window& source() const noexcept { return *from_.array.window_; }
  window& destination() const noexcept { return *to_.array.window_; }

  void write(const char* elements) {
    to_.array.put(to_.rank, to_.offset, elements, count_, false);
    last_write_ = window::latest;
  }

  /// A copy that MPI has failed skips its remaining steps.
  bool attempt(function_ref<bool()> step) noexcept {
    try {
      return error_ || step();
    } catch (...) {
      error_ = std::current_exception();
      return true;
    }
  }

  const coarray_place to_, from_;
  const std::size_t count_;
  std::vector<char> buffer_;
  std::uint64_t read_ends_at_ = 0;
  transfer_number last_write_ = 0;
  std::exception_ptr error_;
};

namespace {

/// Guarded by the MPI lock, and never destroyed, since a coarray may be a static object.
std::deque<std::unique_ptr<pending_copy>>& copies() {
  static auto* const oldest_first = new std::deque<std::unique_ptr<pending_copy>>;
  return *oldest_first;
}

void serve_copies() noexcept {
  auto& all = copies();
  std::size_t read = 0;  // How many of the oldest have ended their first stage.
  for (bool has_more = true; has_more;) {
    pending_copy* oldest = nullptr;
    const auto look = [&] {
      while (read < all.size() && all[read]->end_reading()) ++read;
      oldest = all.front().get();
      return over_if(read > 0 && oldest->end_writing());
    };
    try {
      poll_until(look);
    } catch (const std::exception&) {
      continue;  // Polling a team's messages has failed. A copy does not depend on those.
    }
    oldest->publish();
    const mpi_guard guard = lock_mpi();
    all.pop_front();
    --read;
    has_more = !all.empty();
    wake_pollers();
  }
}

}  // namespace

bool have_copies_ended(transfer_number last) noexcept { return copies().empty() || copies().front()->number > last; }

future<void> start_copy(const coarray_place& to, const coarray_place& from, std::size_t count) {
  auto copy = std::make_unique<pending_copy>(to, from, count);
  pending_copy& added = *copy;
  future<void> result = added.result.get_future();
  const mpi_guard guard = lock_mpi();
  if (mpi_session::is_over()) throw usage_error("spdag: this coarray is being used after MPI_Finalize");
  copies().push_back(std::move(copy));
  scope_guard undo([] { copies().pop_back(); });
  if (copies().size() == 1) added.server->start(&serve_copies);
  undo.dismiss();
  added.start();
  return result;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
