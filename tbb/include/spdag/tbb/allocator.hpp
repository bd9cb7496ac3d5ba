// tbb_allocator, for where oneTBB is not installed.
#pragma once

#include <memory>
#include <spdag/tbb/config.hpp>

namespace tbb {
inline namespace spdag_v1 {

template <class T>
class tbb_allocator {
 public:
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using is_always_equal = std::true_type;

  enum malloc_type { scalable, standard };

  tbb_allocator() noexcept = default;
  template <class U>
  tbb_allocator(const tbb_allocator<U>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(std::size_t count) { return std::allocator<T>().allocate(count); }
  void deallocate(T* block, std::size_t count) noexcept { std::allocator<T>().deallocate(block, count); }
  static malloc_type allocator_type() noexcept { return standard; }
};

template <class T, class U>
bool operator==(const tbb_allocator<T>& /*a*/, const tbb_allocator<U>& /*b*/) noexcept {
  return true;
}
template <class T, class U>
bool operator!=(const tbb_allocator<T>& /*a*/, const tbb_allocator<U>& /*b*/) noexcept {
  return false;
}

}  // namespace spdag_v1
}  // namespace tbb
