// What is remembered of the accesses to a *cell*, which is four aligned bytes. All of it needs the turn.
//
// A history is a list of accesses, newest first, that never changes. Cells that have been used alike share one, so a
// row of a matrix that a thousand tasks have read costs no more than one of its elements.
//
// Invariant: an access leaves a history only if whatever could race with it would also race with one that stays.
#pragma once

#include <cstdint>

#include "check/slab.hpp"
#include "check/tasks.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

inline constexpr std::uintptr_t cell_size = 4;

/// The number of a history's newest record, or one of these.
using history = std::uint32_t;
inline constexpr history untouched = 0;
inline constexpr history of_runtime = 1;  ///< Accesses to the cell are not checked.
inline constexpr history of_thread = 2;   ///< Nor are they to memory that belongs to one thread, whatever task it runs.

struct access {
  std::uintptr_t return_address;
  std::uintptr_t cell_address;
  unsigned bytes;  ///< A bit for each byte of the cell.
  bool is_write;
};

struct access_record {
  strand_id strand;
  site_id site;
  lock_set locks;
  history older;
  history older_write;
  history unlike;  ///< The next that has other locks.
  std::uint32_t references;
  std::uint32_t bytes : 4;
  std::uint32_t is_write : 1;
  std::uint32_t room : 27;  ///< How many more may be put before it until the list is next thinned.
};

class histories {
 public:
  static void prepare() noexcept;

  /// Reports the races of `made` with the accesses in `past`. Returns the cell's next history, with a reference.
  static history after(history past, const task_state& task, const access& made);

  SPDAG_INLINE static void retain(history kept, std::uint32_t count = 1) noexcept { records[kept].references += count; }
  SPDAG_INLINE static void release(history dropped, std::uint32_t count = 1) noexcept {
    records[dropped].references -= count;
    if (SPDAG_UNLIKELY(records[dropped].references == 0)) free(dropped);
  }
  /// For a caller that knows of another reference to `from`.
  SPDAG_INLINE static void move_references(history from, history to, std::uint32_t count) noexcept {
    records[from].references -= count;
    records[to].references += count;
  }

 private:
  static void free(history unused) noexcept;
  static void find_races(history past, const task_state& task, const access& made);
  static history push(access_record fresh, history older) noexcept;
  static history thinned(history past, const task_state& task, access_record fresh);

  static inline slab<access_record> records;
};

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
