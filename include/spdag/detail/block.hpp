#pragma once

#include <spdag/detail/scope_guard.hpp>
#include <spdag/detail/worker_state.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Throws std::bad_alloc.
SPDAG_API void* allocate_block(std::size_t size, std::size_t alignment);

/// Makes and destroys a short-lived T in memory from the calling worker's cache. Any thread may destroy it.
template <class T>
struct block_for {
  static constexpr std::size_t size_class = block_cache::class_of(sizeof(T), alignof(T));
  static constexpr std::size_t size =
      size_class < block_cache::classes ? block_cache::smallest << size_class : sizeof(T);

  template <class... Args>
  SPDAG_INLINE static T& make(worker_state& worker, Args&&... args) {
    void* memory = worker.blocks.has(size_class) ? worker.blocks.take(size_class) : allocate_block(size, alignof(T));
    scope_guard undo([memory] { release(memory); });
    T* made = ::new (memory) T(std::forward<Args>(args)...);
    undo.dismiss();
    return *made;
  }

  SPDAG_INLINE static void destroy(T& object) noexcept {
    object.~T();
    release(&object);
  }

 private:
  SPDAG_INLINE static void release(void* memory) noexcept {
    if (SPDAG_UNLIKELY(!this_worker().blocks.try_give(size_class, memory))) thread_env::deallocate(memory, alignof(T));
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
