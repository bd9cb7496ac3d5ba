/// @addtogroup topic_mpi_coarrays
/// One-sided communication. Any task may use these, and one that has to wait frees its worker.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <spdag/future.hpp>
#include <spdag/mpi/team.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

class coarray_base;
struct window;

/// An element of a coarray on one rank.
struct coarray_place {
  const coarray_base& array;
  int rank;
  std::size_t offset;
};

SPDAG_API future<void> start_copy(const coarray_place& to, const coarray_place& from, std::size_t count);

struct coarray_access {
  template <class Coarray>
  static const coarray_base& base_of(const Coarray& array) noexcept {
    return array.base_;
  }
};

class SPDAG_API coarray_base {
 public:
  coarray_base(const mpi::team& members, std::size_t count, std::size_t element_size);
  coarray_base(const coarray_base&) = delete;
  coarray_base& operator=(const coarray_base&) = delete;
  ~coarray_base();

  void* local() const noexcept { return local_; }
  std::size_t count() const noexcept { return count_; }
  void put(int rank, std::size_t offset, const void* source, std::size_t count, bool waits) const;
  void get(int rank, std::size_t offset, void* destination, std::size_t count, bool waits) const;
  void cofence();

 private:
  friend class pending_copy;

  MPI_Aint displacement(int rank, std::size_t offset, std::size_t count) const;

  std::shared_ptr<team_state> team_;
  window* window_;
  void* local_;
  std::size_t count_;
  std::size_t element_size_;
};

}  // namespace detail
namespace mpi {

/// An array with the same length on each rank, which any rank can read and write.
///
/// A rank sees another's writes to its own part after a finish or a barrier, or after waiting for an event that the
/// writer then notified. A rank, offset or count out of range throws std::out_of_range.
template <class T>
class coarray {
  static_assert(std::is_trivially_copyable_v<T>, "the elements of a coarray must be trivially copyable");
  static_assert(alignof(T) <= 64, "the elements of a coarray cannot be aligned to more than 64 bytes");

 public:
  /// Makes `count` elements on each rank, which start as zero bytes. It is collective, and throws rank_error if the
  /// ranks give different counts.
  ///
  /// Destroying one waits only for this rank's transfers. Its memory goes when every rank has destroyed it and another
  /// coarray is made, or with the team.
  coarray(const team& members, std::size_t count) : base_(members, count, sizeof(T)) {}

  /// Returns the address of this rank's own elements.
  T* local() noexcept { return static_cast<T*>(base_.local()); }
  /// Returns the address of this rank's own elements, for reading.
  const T* local() const noexcept { return static_cast<const T*>(base_.local()); }
  /// Returns the number of elements on each rank.
  std::size_t size() const noexcept { return base_.count(); }

  /// Writes `count` elements from `source` to the part on `rank`, from `offset` on, and waits until they have arrived.
  void put(int rank, std::size_t offset, const T* source, std::size_t count) {
    base_.put(rank, offset, source, count, true);
  }
  /// Reads `count` elements of the part on `rank`, from `offset` on, into `destination`, and waits for them.
  void get(int rank, std::size_t offset, T* destination, std::size_t count) {
    base_.get(rank, offset, destination, count, true);
  }

  /// Begins a put(), and returns at once. Leave `source` alone until a cofence, a notify or the end of a finish.
  void put_async(int rank, std::size_t offset, const T* source, std::size_t count) {
    base_.put(rank, offset, source, count, false);
  }
  /// Begins a get(), and returns at once. Leave `destination` alone until a cofence, a notify or the end of a finish.
  void get_async(int rank, std::size_t offset, T* destination, std::size_t count) {
    base_.get(rank, offset, destination, count, false);
  }

  /// Waits until earlier asynchronous gets have arrived, and the buffers of earlier asynchronous puts can be reused.
  void cofence() { base_.cofence(); }

 private:
  friend struct detail::coarray_access;

  detail::coarray_base base_;
};

/// Copies `count` elements between any two ranks, and returns at once. The future is ready when they have arrived.
/// Leave both ranges alone until then. They may overlap, and each rank is one of its own coarray's team.
///
/// A later notify or barrier, the end of a finish and either coarray's destructor wait for the copy, which goes on if
/// its future is dropped or cancelled. Throws std::out_of_range for a bad rank, offset or count, and usage_error if MPI
/// was started with less than MPI_THREAD_SERIALIZED.
template <class T>
future<void> copy_async(coarray<T>& to, int to_rank, std::size_t to_offset, const coarray<T>& from, int from_rank,
                        std::size_t from_offset, std::size_t count) {
  return detail::start_copy({detail::coarray_access::base_of(to), to_rank, to_offset},
                            {detail::coarray_access::base_of(from), from_rank, from_offset}, count);
}

/// A count of notifications on each rank, with which one rank tells another that its writes have arrived.
class SPDAG_API event {
 public:
  /// Makes a count of zero on each rank. It is collective, though it waits for no other rank.
  explicit event(const team& members);
  event(const event&) = delete;
  event& operator=(const event&) = delete;
  /// Drops the notifications that this rank has not taken. It is not collective.
  ~event();

  /// Completes this rank's earlier transfers on all coarrays, and then adds one to the count of `rank`. Throws
  /// std::out_of_range for a bad rank.
  void notify(int rank);

  /// Waits until it can take `count` from this rank's count. Inside a finish that has failed, it throws rank_error.
  void wait(std::size_t count = 1);

  /// Takes `count` if this rank's count has that many, and otherwise takes none. It polls once, runs no other task,
  /// and throws where wait would.
  bool try_wait(std::size_t count = 1);

 private:
  bool take(std::size_t count);

  std::shared_ptr<detail::team_state> team_;
  std::uint64_t id_;
};

}  // namespace mpi
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
