#include "check/shadow.hpp"

#include <sys/mman.h>

namespace spdag {
inline namespace v1 {
namespace detail::checker {

void* reserve_zeroed(std::size_t size) noexcept {
  void* const mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) stop_checking("there is no address space for the checker's tables; is `ulimit -v` set?");
  madvise(mapped, size, MADV_NOHUGEPAGE);
  return mapped;
}

void shadow::prepare() noexcept { directory = static_cast<history**>(reserve_zeroed(chunks * sizeof(history*))); }

void shadow::fill(std::uintptr_t low, std::uintptr_t high, history value) noexcept {
  for (low -= low % cell_size; low < high;) {
    const std::uintptr_t stop = std::min(high, low - low % chunk_size + chunk_size);
    if (history* cell = value == untouched ? find(low) : &at(low)) {
      for (history* const end = cell + (stop - low + cell_size - 1) / cell_size; cell != end; ++cell) {
        if (SPDAG_LIKELY(*cell == value)) continue;  // A page of the table that is only read takes no memory.
        histories::release(std::exchange(*cell, value));
      }
    }
    low = stop;
  }
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
