// The endless array of a wait-free queue: a list of segments, of which those that nobody can reach are freed.
//
// Invariant: a user publishes the id of its segment as its hazard and then reads `floor_`; the cleaner raises `floor_`
// and then reads the hazards. So either the segment stays, or the user sees that it may be gone and starts from
// `oldest_`, which is never past the next cell that an operation can be given.
//
// The thesis has the cleaner move idle threads' pointers. Letting each thread notice for itself needs no such race.
#pragma once

#include <algorithm>
#include <array>
#include <new>
#include <spdag/detail/atomic.hpp>
#include <spdag/detail/exceptions.hpp>
#include <spdag/detail/thread_env.hpp>
#include <thread>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Cell, std::size_t Length>
class SPDAG_PER_MODE segment_list {
 public:
  static constexpr std::uint64_t no_hazard = UINT64_MAX;

  struct segment {
    std::uint64_t id = 0;
    atomic<segment*> next{nullptr};
    alignas(64) std::array<Cell, Length> cells;
  };

  /// Where one user last was. Outside an operation the segment may be freed, hence the copy of its id.
  struct cursor {
    segment* at = nullptr;
    std::uint64_t id = 0;
  };

  struct user {
    atomic<std::uint64_t> hazard{no_hazard};
    segment* spare = nullptr;
  };

  /// Throws std::bad_alloc.
  segment_list() : garbage_(make()), oldest_(garbage_) {
    if (garbage_ == nullptr) SPDAG_THROW(std::bad_alloc());
  }
  segment_list(const segment_list&) = delete;
  segment_list& operator=(const segment_list&) = delete;
  ~segment_list() { free_below(no_hazard); }

  /// Begins an operation at `spot`. Throws std::bad_alloc, so that running out of memory later is rare.
  SPDAG_INLINE void enter(user& self, cursor& spot) {
    if (SPDAG_UNLIKELY(!has_spare(self))) SPDAG_THROW(std::bad_alloc());
    self.hazard.store(spot.id);
    if (SPDAG_LIKELY(spot.at != nullptr && spot.id >= floor_.load())) return;
    spot.at = oldest_.load();  // The hazard is older than that, and so covers it.
    spot.id = spot.at->id;
  }

  SPDAG_INLINE static void leave(user& self) noexcept {
    self.hazard.store(no_hazard, std::memory_order_release);  // Pairs with the cleaner's load.
  }

  static void retire(user& self) noexcept {
    if (self.spare != nullptr) destroy(std::exchange(self.spare, nullptr));
  }

  /// Moves `spot` on to the cell's segment, adding segments if need be.
  SPDAG_INLINE static Cell& find(user& self, cursor& spot, std::uint64_t index) noexcept {
    while (SPDAG_UNLIKELY(spot.id < index / Length)) spot = {successor(self, *spot.at), spot.id + 1};
    return spot.at->cells[index % Length];
  }

  std::uint64_t floor() const noexcept { return floor_.load(); }

  /// Frees what lies before cell `index`, below which no more operations will start, unless another thread is doing so.
  template <class LowestHazard>
  void clean(std::uint64_t index, LowestHazard lowest_hazard) noexcept {
    if (is_cleaning_.exchange(true)) return;
    segment* keep = oldest_.load();
    while (keep->id < index / Length && keep->next.load() != nullptr) keep = keep->next.load();
    oldest_.store(keep);
    floor_.store(keep->id);
    // A helper lowers its hazard to that of a peer, which may then finish. One scan could miss both; two cannot.
    const std::uint64_t first_scan = lowest_hazard();
    free_below(std::min({keep->id, first_scan, lowest_hazard()}));
    is_cleaning_.store(false);
  }

  /// Only while nobody uses the list.
  template <class Visit>
  void for_each_cell(Visit visit) noexcept {
    for (segment* each = garbage_; each != nullptr; each = each->next.load())
      std::for_each(each->cells.begin(), each->cells.end(), visit);
  }

 private:
  static segment* make() noexcept {
    void* memory = thread_env::allocate(sizeof(segment), alignof(segment));
    return memory != nullptr ? ::new (memory) segment : nullptr;
  }

  static bool has_spare(user& self) noexcept {
    if (SPDAG_UNLIKELY(self.spare == nullptr)) self.spare = make();
    return self.spare != nullptr;
  }

  static void destroy(segment* unused) noexcept {
    unused->~segment();
    thread_env::deallocate(unused, alignof(segment));
  }

  /// An operation that has its index cannot back out, so one that outruns its spare has to wait for memory.
  SPDAG_COLD static segment* successor(user& self, segment& last) noexcept {
    for (;; std::this_thread::yield()) {
      segment* next = last.next.load();
      if (next != nullptr) return next;
      if (!has_spare(self)) continue;
      self.spare->id = last.id + 1;
      return last.next.compare_exchange_strong(next, self.spare) ? std::exchange(self.spare, nullptr) : next;
    }
  }

  void free_below(std::uint64_t id) noexcept {
    while (garbage_ != nullptr && garbage_->id < id) destroy(std::exchange(garbage_, garbage_->next.load()));
  }

  segment* garbage_;  // The first that is not freed. It is the cleaner's.
  atomic<segment*> oldest_;
  atomic<std::uint64_t> floor_{0};
  atomic<bool> is_cleaning_{false};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
