// The part of a worker that inlined code reads: found through one thread-local pointer.
#pragma once

#include <cstddef>
#include <spdag/detail/contained.hpp>
#include <spdag/detail/deque.hpp>
#include <spdag/detail/frame_stack.hpp>
#include <spdag/detail/task.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

class flow_run;
class strand_host;
struct coro_host;
struct finish_scope;

/// Free lists of memory for loose tasks, in three sizes.
class block_cache {
 public:
  static constexpr std::size_t classes = 3, smallest = 128;

  /// `classes` for a block that is not cached.
  static constexpr std::size_t class_of(std::size_t size, std::size_t alignment) noexcept {
    std::size_t index = alignment > alignof(std::max_align_t) ? classes : 0;
    while (index < classes && size > smallest << index) ++index;
    return index;
  }

  bool has(std::size_t index) const noexcept { return index < classes && first_[index] != nullptr; }

  void* take(std::size_t index) noexcept {
    block* taken = first_[index];
    first_[index] = taken->next;
    ++room_[index];
    return taken;
  }

  bool try_give(std::size_t index, void* memory) noexcept {
    if (index == classes || room_[index] == 0) return false;
    first_[index] = ::new (memory) block{first_[index]};
    --room_[index];
    return true;
  }

  /// Frees every block, and lets the cache hold `capacity` of each size from now on.
  void reset(std::uint32_t capacity) noexcept {
    for (std::size_t index = 0; index < classes; ++index) {
      while (has(index)) ::operator delete(take(index));
      room_[index] = capacity;
    }
  }

 private:
  struct block {
    block* next;
  };

  block* first_[classes] = {};
  std::uint32_t room_[classes] = {};
};

/// What every coroutine needs of the innermost host on the running fiber, kept where one load reaches it.
struct coro_state {
  enum class request : unsigned char { none, start, join, end, await_future, move };

  static void* expected() noexcept { return reinterpret_cast<void*>(1); }

  coro_host* host = nullptr;
  frame_stack frames{};
  /// `expected` while fork, call or run is making a task, and then that task's frame.
  void* newest = nullptr;
  request pending = request::none;
};

/// How many bytes of new async tasks a fiber may allocate before it lets them run.
struct async_budget {
  std::size_t least = std::size_t{32} << 10;
  std::size_t cap = least;
  std::size_t used = 0;
};

/// What the constructs keep for each fiber. The scheduler saves and restores it as one value, and never looks inside.
struct front_end_locals {
  coro_state coroutines;
  strand_host* strands = nullptr;  ///< The innermost host of work_first strands.
  flow_run* flow = nullptr;        ///< The innermost dataflow whose body is running.
  async_budget asyncs;
};

/// As first made, this is the state of every thread outside a scheduler: each check on it leads out of line.
struct alignas(cache_line) worker_state : private_deque<task> {
  /// Whether the limit is raised or the stack is low: the one comparison on the way into a construct.
  SPDAG_INLINE bool needs_attention() const noexcept {
#if defined(__x86_64__) && !defined(__clang_analyzer__)
    bool low;
    asm volatile("cmp {%1, %%rsp|rsp, %1}" : "=@ccb"(low) : "m"(limit));
    return low;
#else
    return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < limit.load(std::memory_order_relaxed);
#endif
  }

  finish_scope* finish = nullptr;  ///< The scope that a loose task pushed now would belong to.
  block_cache blocks;
  front_end_locals locals;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag

extern "C" {
SPDAG_API extern __thread spdag::detail::worker_state* spdag_v1_worker __attribute__((tls_model("initial-exec")));
}

namespace spdag {
inline namespace v1 {
namespace detail {

/// A compiler would reuse the variable's address across calls, and a work_first strand or a coroutine may have changed
/// threads in between. It cannot reuse the result of volatile assembly. Only ELF lets that name the variable.
#if defined(__ELF__) && defined(__x86_64__) && !defined(__clang_analyzer__)
SPDAG_INLINE worker_state& this_worker() noexcept {
  worker_state* own;
  asm volatile(
      "{movq spdag_v1_worker@gottpoff(%%rip), %0|mov %0, qword ptr [rip + spdag_v1_worker@gottpoff]}\n\t"
      "{movq %%fs:(%0), %0|mov %0, qword ptr fs:[%0]}"
      : "=r"(own));
  return *own;
}
#elif defined(__ELF__) && defined(__aarch64__)
SPDAG_INLINE worker_state& this_worker() noexcept {
  worker_state* own;
  std::uintptr_t offset;
  asm volatile(
      "adrp %1, :gottprel:spdag_v1_worker\n\tldr %1, [%1, #:gottprel_lo12:spdag_v1_worker]\n\t"
      "mrs %0, tpidr_el0\n\tldr %0, [%0, %1]"
      : "=r"(own), "=r"(offset));
  return *own;
}
#else
__attribute__((noinline)) inline worker_state& this_worker() noexcept {
  asm volatile("");
  return *spdag_v1_worker;
}
#endif

/// Answers thieves and sleepers, and lowers the limit unless something still needs it raised. Runs no other task.
SPDAG_API void serve() noexcept;

/// Serves a raised limit, where other tasks may run. Throws `cancelled`.
SPDAG_API void attend();

/// Serves a limit that was raised during a push. It does not throw, since the task may have started.
SPDAG_API void attend_after_push() noexcept;

/// Whether the running task is part of a `record`.
SPDAG_API bool is_recorded() noexcept;

/// Calls `body` in a scheduler, with stack to spare, once any request to this worker is served. Throws `cancelled`.
SPDAG_API void attend_and_call(action body);

template <class F>
SPDAG_ENTRY result_t<F&> start_construct_slowly(F body) {
  return SPDAG_CONTAINED(call_through(attend_and_call, body));
}

/// How every construct but fork_join begins.
template <class F>
SPDAG_INLINE result_t<F&> start_construct(F body) {
  if (SPDAG_UNLIKELY(this_worker().needs_attention())) return start_construct_slowly(body);
  return body();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
