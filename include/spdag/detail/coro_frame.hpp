// What the C++17 runtime knows of a coroutine, and the loop that resumes them.
//
// Invariant: a coroutine that stops has either ended with its parent at hand, or left its host a request. A parent
// resumes its child by a plain call, and goes on unless there is a request; then it returns too. Where the native stack
// is low, starting a child is a request, which empties that stack. So depth is unbounded in any build. A frame's
// children are made on the host's frame stack, on which the frame is itself on top unless it has been stolen since its
// last join.
#pragma once

#include <spdag/detail/failure.hpp>

#include <spdag/detail/split_counter.hpp>
#include <spdag/detail/worker_state.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

class future_core;
struct coro_frame;
struct coro_extras;

/// The result of a child whose parent was stolen. The parent may have unwound, so the result waits for the join.
struct late_result {
  virtual ~late_result() = default;
  virtual void deliver() = 0;

  late_result* next = nullptr;
};

struct coro_type : task_type {
  void (*resume)(coro_frame&);
  void (*destroy)(coro_frame&) noexcept;
  void (*deliver)(coro_frame&);
  late_result* (*defer)(coro_frame&);  ///< Null if there is no result.
};

struct coro_frame : loose_task {
  /// They share a word so that one store sets them and one comparison tests them.
  enum trait : unsigned {
    forked = 1,
    is_root = 2,
    has_extras = 4,
    converts_result = 8,
    holds_parent = 16,  ///< It has popped its parent, and then failed to deliver.
    ending = 32,        ///< It is past its body, and only waits for its children.
    interrupted = 64,   ///< The await at which it is suspended is to throw.
    troubled = 128,     ///< It has been stolen or has failed. Until then, `children` and `errors` need no look.
  };

  using loose_task::loose_task;

  const coro_type& operations() const noexcept { return static_cast<const coro_type&>(*type); }
  bool has(trait which) const noexcept { return (traits & which) != 0; }
  bool is_settled() const noexcept {
    return SPDAG_LIKELY((traits & (troubled | has_extras)) == 0) || (!children.has_steals() && !has(has_extras));
  }
  bool has_failed() const noexcept { return SPDAG_UNLIKELY(has(troubled)) && errors.happened(); }

  /// For whoever runs the frame. A stolen frame's children set `errors` alone, and its thief the trait.
  void fail(std::exception_ptr error) noexcept {
    errors.set(std::move(error));
    traits |= troubled;
  }

  split_counter children;
  std::atomic<late_result*> late{nullptr};
  failure errors;
  coro_frame* parent;
  std::uint64_t traits;  ///< Set by whoever makes it.
  coro_extras* extras;   ///< For scratch arrays and recordings.
  /// Its own stack, from the end of the child that it was stolen from until the join.
  uninitialized<frame_stack> parked;
};

struct coro_host {
  using request = coro_state::request;

  /// Returns the host, for the request's details.
  SPDAG_INLINE static coro_host& ask(request what, coro_frame& asker) noexcept {
    coro_state& state = this_worker().locals.coroutines;
    state.pending = what;
    note_reuse(state.host, sizeof(coro_host));
    state.host->subject = &asker;
    return *state.host;
  }

  /// From a handler.
  SPDAG_API static void note_unmade_child() noexcept;
  [[noreturn]] SPDAG_API static void throw_stray_task();

  coro_frame* subject = nullptr;
  coro_frame* child = nullptr;  ///< For `start`; null if making it threw.
  bool is_fork = false;
  std::exception_ptr child_error;
  future_core* awaited = nullptr;
  unsigned target = 0;
};

SPDAG_API void resume_coroutine(task& stolen, bool execute);
/// `make_root` is called with a host, and sets the root's slot.
SPDAG_API void run_coroutines(function_ref<coro_frame&()> make_root);
[[noreturn]] SPDAG_API void throw_from(coro_frame& interrupted);
/// Memory that lasts until the frame ends. `destroy` is then called on its first `*count` objects. Throws
/// std::bad_alloc.
SPDAG_API void* allocate_scratch(coro_frame& owner, std::size_t size, std::size_t alignment,
                                 void (*destroy)(void*, std::size_t) noexcept, std::size_t*& count);
SPDAG_API unsigned coroutine_worker_index();

}  // namespace detail
}  // namespace v1
}  // namespace spdag
