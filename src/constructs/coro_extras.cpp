#include "constructs/coro_extras.hpp"

#include <spdag/detail/scope_guard.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

coro_extras& coro_extras::add(coro_frame& owner, std::size_t payload, bool on_stack) {
  const std::size_t size = sizeof(coro_extras) + payload;
  frame_stack& frames = locals().coroutines.frames;
  scope_guard unused([&] { frames.give_back(); });
  if (on_stack) frames.reserve();
  void* memory = on_stack ? frames.push(size) : ::operator new(size);
  unused.dismiss();
  owner.extras = ::new (memory)
      coro_extras{owner.has(coro_frame::has_extras) ? owner.extras : nullptr, points_of(owner), on_stack};
  owner.traits |= coro_frame::has_extras;
  return *owner.extras;
}

void coro_extras::free_all(coro_frame& owner) noexcept {
  if (!owner.has(coro_frame::has_extras)) return;
  delete points_of(owner);
  while (coro_extras* newest = owner.extras) {
    owner.extras = newest->older;
    if (newest->count != 0) newest->destroy(newest->objects, newest->count);
    if (newest->is_on_stack) {
      locals().coroutines.frames.pop(newest);
    } else {
      ::operator delete(newest);
    }
  }
}

void* allocate_scratch(coro_frame& owner, std::size_t size, std::size_t alignment,
                       void (*destroy)(void*, std::size_t) noexcept, std::size_t*& count) {
  std::size_t room = size + alignment;
  coro_extras& added = coro_extras::add(owner, room, !owner.children.has_steals());
  added.objects = &added + 1;
  added.destroy = destroy;
  count = &added.count;
  return std::align(alignment, size, added.objects, room);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
