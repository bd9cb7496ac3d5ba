// The calls that -fsanitize=thread puts before each plain access, and round each function.
//
// Within a strand, what an access does to a cell depends only on the cell's history and on where the access is made. So
// the last steps from one history to the next are cached, and a loop over an array works out one of them.
#include "check/accesses.hpp"

#include <array>

#include "check/entry_point.hpp"
#include "check/memory.hpp"
#include "check/shadow.hpp"
#include "check/watchdog.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

/// It has a reference to each history, so that neither number can come to mean another.
struct alignas(32) step {
  std::uint64_t place;
  strand_id strand;
  history from, to;
};

std::array<step, 1024> steps;

// One call of memcpy both reads and writes.
SPDAG_INLINE std::uint64_t place_of(const task_state& task, const access& made) noexcept {
  return task.calls.digest() + made.return_address + (made.is_write ? 1 : 0) + (15 - made.bytes) * 0xd6e8feb86659fd93;
}

SPDAG_INLINE step& slot_of(std::uint64_t place, history from) noexcept {
  step* found = &steps[(static_cast<std::uint32_t>(place) + (from << 14)) * 0x9e3779b1U >> 22];
  asm("" : "+r"(found));  // GCC would work the address out again for each field.
  return *found;
}

SPDAG_INLINE bool is_step(const step& known, const task_state& task, std::uint64_t place, history from) noexcept {
  return known.place == place && known.from == from && known.strand == task.strand;
}

/// Checks an access to `count` cells that have one history.
SPDAG_INLINE void check_cells(task_state& task, history* cells, std::uint32_t count, const access& made) {
  const history from = *cells;
  if (from == of_runtime) return;
  if (from == of_thread) return void(task.private_use = thread_state::current()->accesses.get());
  task.begin_strand_if_none();
  const std::uint64_t place = place_of(task, made);
  step& known = slot_of(place, from);
  if (!is_step(known, task, place, from)) {
    const history to = histories::after(from, task, made);
    histories::retain(from);
    histories::release(known.from);
    histories::release(known.to);
    known = {place, task.strand, from, to};
  }
  if (known.to == from) return;
  for (std::uint32_t i = 0; i < count; ++i) cells[i] = known.to;
  histories::retain(known.to, count);
  histories::release(from, count);
}

void check_bytes(thread_state& self, std::uintptr_t low, std::size_t size, bool is_write,
                 std::uintptr_t return_address) {
  note_stack_use(self);
  // A write counts too, since Clang tells only of the write when a pointer is read and then replaced.
  if (size == sizeof(void*) && low % size == 0 && shadow::peek(low) == of_thread)
    follow_private_pointer(*self.watched, low);
  for (const std::uintptr_t high = low + size; low < high;) {
    const std::uintptr_t base = low - low % cell_size;
    history* const cells = &shadow::at(base);
    std::uint32_t count = 1;
    unsigned bytes = 15U << (low - base) & 15;
    if (high - base < cell_size) bytes &= (1U << (high - base)) - 1;
    if (bytes == 15) {
      const std::uintptr_t most = std::min(high - base, shadow::chunk_size - base % shadow::chunk_size) / cell_size;
      while (count < most && cells[count] == cells[0]) ++count;
    }
    check_cells(*self.watched, cells, count, {return_address, base, bytes, is_write});
    low = base + count * cell_size;
  }
}

/// For a thread that is busy, but may not have the turn.
[[gnu::noinline]] void check_slowly(thread_state& self, std::uintptr_t address, std::size_t size, bool is_write,
                                    std::uintptr_t return_address) noexcept {
  if (!self.has_turn.get()) turn::take(self);
  check_bytes(self, address, size, is_write, return_address);
  self.is_busy.set(false);
}

template <std::uint32_t Count>
SPDAG_INLINE bool are_alike(const history* cells) noexcept {
  for (std::uint32_t i = 1; i < Count; ++i) {
    if (cells[i] != cells[0]) return false;
  }
  return true;
}

/// The end of a check whose step was cached. It is apart so that the commonest path needs no spare registers.
template <std::uint32_t Count>
[[gnu::noinline]] void take_step(thread_state& self, history* cells, const step& known) noexcept {
  for (std::uint32_t i = 0; i < Count; ++i) cells[i] = known.to;
  histories::move_references(known.from, known.to, Count);
  note_stack_use(self);
  self.is_busy.set(false);
}

/// The quick way is for an access that is aligned, whose cells are alike, and whose step is cached.
template <std::size_t Size, bool IsWrite>
SPDAG_INLINE void check(const void* pointer, const void* caller) noexcept {
  constexpr std::uint32_t count = (Size + cell_size - 1) / cell_size;
  thread_state* const self = thread_state::current();
  const task_state* const task = SPDAG_LIKELY(self != nullptr) ? self->watched : nullptr;
  if (SPDAG_UNLIKELY(task == nullptr || self->is_busy.get())) return;
  const auto address = reinterpret_cast<std::uintptr_t>(pointer),
             return_address = reinterpret_cast<std::uintptr_t>(caller);
  self->accesses.count();
  history* const cells = SPDAG_LIKELY(turn::try_enter(*self)) ? shadow::find(address) : nullptr;
  if (SPDAG_LIKELY(address % Size == 0 && cells != nullptr && are_alike<count>(cells))) {
    const history from = cells[0];
    const unsigned bytes = Size >= cell_size ? 15 : ((1U << Size % cell_size) - 1) << address % cell_size;
    const std::uint64_t place = place_of(*task, {return_address, 0, bytes, IsWrite});
    const step& known = slot_of(place, from);
    if (SPDAG_LIKELY(is_step(known, *task, place, from)))
      return SPDAG_LIKELY(known.to == from) ? self->is_busy.set(false) : take_step<count>(*self, cells, known);
    if (from == of_runtime) return self->is_busy.set(false);
  }
  check_slowly(*self, address, Size, IsWrite, return_address);
}

[[gnu::noinline]] void enter_deep_call(task_state& task, std::uintptr_t return_address) {
  const turn held;
  task.calls.grow();
  task.calls.push(return_address);
}

SPDAG_INLINE task_state* calling_task() noexcept {
  const thread_state* const self = thread_state::current();
  return self != nullptr && !self->is_busy.get() ? self->active : nullptr;
}

}  // namespace

void check_range(const volatile void* address, std::size_t size, bool is_write, const void* return_address) noexcept {
  if (calling_task() == nullptr || thread_state::current()->watched == nullptr) return;
  const turn held;
  check_bytes(held.self(), reinterpret_cast<std::uintptr_t>(address), size, is_write,
              reinterpret_cast<std::uintptr_t>(return_address));
}

void check_free(thread_state& self, std::uintptr_t address, std::size_t size, std::uintptr_t return_address) {
  constexpr std::size_t always_checked = 4096;
  const std::uintptr_t high = address + size;
  for (std::uintptr_t low = address; low < high;) {
    std::uintptr_t end = low == address ? address + always_checked : low;
    while (end < high && shadow::peek(end) != untouched) end += cell_size;
    check_bytes(self, low, std::min(end, high) - low, true, return_address);
    low = end + cell_size;
    while (low < high && shadow::peek(low) == untouched) low += cell_size;
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SPDAG_ACCESS(name, size, is_write) \
  SPDAG_ENTRY_POINT void name(const void* address) { check<size, is_write>(address, __builtin_return_address(0)); }
#define SPDAG_ACCESSES(size)                             \
  SPDAG_ACCESS(__tsan_read##size, size, false)           \
  SPDAG_ACCESS(__tsan_write##size, size, true)           \
  SPDAG_ACCESS(__tsan_unaligned_read##size, size, false) \
  SPDAG_ACCESS(__tsan_unaligned_write##size, size, true)
// NOLINTEND(bugprone-macro-parentheses)

SPDAG_ACCESSES(1)
SPDAG_ACCESSES(2)
SPDAG_ACCESSES(4)
SPDAG_ACCESSES(8)
SPDAG_ACCESSES(16)
SPDAG_ACCESS(__tsan_vptr_read, sizeof(void*), false)

SPDAG_ENTRY_POINT void __tsan_read_range(const void* address, std::size_t size) {
  check_range(address, size, false, __builtin_return_address(0));
}

SPDAG_ENTRY_POINT void __tsan_write_range(const void* address, std::size_t size) {
  check_range(address, size, true, __builtin_return_address(0));
}

// A destructor stores the pointer that is there already, before its body has had the chance to wait for other tasks.
SPDAG_ENTRY_POINT void __tsan_vptr_update(void* const* address, const void* next) {
  if (*address != next) check<sizeof(void*), true>(address, __builtin_return_address(0));
}

SPDAG_ENTRY_POINT void __tsan_func_entry(const void* caller) {
  task_state* const task = calling_task();
  if (task == nullptr) return;
  const auto return_address = reinterpret_cast<std::uintptr_t>(caller);
  SPDAG_UNLIKELY(task->calls.is_full()) ? enter_deep_call(*task, return_address) : task->calls.push(return_address);
}

SPDAG_ENTRY_POINT void __tsan_func_exit() {
  if (task_state* const task = calling_task()) task->calls.pop();
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
