// The promise of a coro::task, and what it makes of each thing that may be awaited.
#pragma once

#include <coroutine>
#include <memory>
#include <span>
#include <spdag/detail/coro_result.hpp>
#include <spdag/future.hpp>
#include <tuple>

namespace spdag {
inline namespace v1 {
namespace coro {
template <class T>
class task;
}  // namespace coro
namespace detail {

struct task_access {
  template <class F, class... Args>
  SPDAG_INLINE static auto& make(F&& f, Args&&... args) {
    coro_state& state = this_worker().locals.coroutines;
    state.frames.reserve();
    state.newest = coro_state::expected();
    SPDAG_TRY { return *std::invoke(std::forward<F>(f), std::forward<Args>(args)...).promise_; }
    SPDAG_CATCH(...) {
      discard_newest();
      SPDAG_RETHROW;
    }
  }

  /// A plain function may make a task and then throw.
  SPDAG_COLD static void discard_newest() noexcept {
    coro_state& state = this_worker().locals.coroutines;
    void* frame = std::exchange(state.newest, nullptr);
    if (state.frames.holds(frame)) std::coroutine_handle<>::from_address(frame).destroy();
    state.frames.give_back();
  }
};

/// A child to be made. It refers to temporaries, so it can only be awaited where it stands. `Slot` may be void.
template <bool IsFork, class Slot, class... Call>
struct [[nodiscard]] child_request {
  explicit child_request(Slot* its_slot, Call&&... its_call) noexcept
      : slot(its_slot), call(std::forward<Call>(its_call)...) {}
  child_request(const child_request&) = delete;
  child_request& operator=(const child_request&) = delete;

  Slot* slot;
  std::tuple<Call&&...> call;
};

struct [[nodiscard]] join_request {};

struct [[nodiscard]] move_request {
  unsigned target;
};

template <class T>
struct [[nodiscard]] scratch_request {
  std::size_t count;
};

/// Any failure that the runtime brings to a coroutine first waits for that coroutine's children.
struct interruptible {
  static bool await_ready() noexcept { return false; }
  SPDAG_INLINE void await_resume() const {
    if (SPDAG_UNLIKELY(self.has(coro_frame::interrupted))) throw_from(self);
  }

  coro_frame& self;
};

template <bool IsFork, class Slot, class... Call>
struct child_awaiter : interruptible {
  /// Runs the child from here while the native stack has room. Once the frame has been pushed it may be running
  /// elsewhere, so nothing after that touches it or this awaiter.
  SPDAG_INLINE bool await_suspend(std::coroutine_handle<> /*unused*/) noexcept {
    auto* const made = make(std::index_sequence_for<Call...>());
    coro_frame& parent = self;
    worker_state& worker = this_worker();
    if (SPDAG_UNLIKELY(made == nullptr || worker.needs_attention() || (IsFork && parent.has_failed()))) {
      coro_host& host = coro_host::ask(coro_host::request::start, parent);
      host.child = made;
      host.is_fork = IsFork;

      return true;
    }
    if constexpr (IsFork) {
      worker.push(parent);
      if (SPDAG_UNLIKELY(worker.is_raised())) attend_after_push();
    }
    made->resume();
    return SPDAG_UNLIKELY(this_worker().locals.coroutines.pending != coro_host::request::none);
  }

  /// Null if that threw, which counts as the child's failure. It cannot come sooner than the suspension: GCC makes all
  /// the awaiters of an expression first.
  template <std::size_t... Index>
  SPDAG_INLINE typename std::invoke_result<Call...>::type::promise_type* make(
      std::index_sequence<Index...> /*unused*/) noexcept {
    SPDAG_TRY {
      auto& child = task_access::make(std::forward<Call>(std::get<Index>(call))...);
      child.parent = &self;
      child.traits = IsFork ? coro_frame::forked : coro_frame::trait{};
      if constexpr (!std::is_void_v<Slot>) child.aim_at(*slot);
      return &child;
    }
    SPDAG_CATCH(...) {
      coro_host::note_unmade_child();
      return nullptr;
    }
  }

  Slot* slot;
  std::tuple<Call&&...> call;
};

struct join_awaiter {
  SPDAG_INLINE bool await_ready() const noexcept { return self.is_settled(); }
  void await_suspend(std::coroutine_handle<> /*unused*/) const noexcept {
    coro_host::ask(coro_host::request::join, self);
  }
  SPDAG_INLINE void await_resume() const {
    if (self.has_failed()) throw_from(self);
  }

  coro_frame& self;
};

struct move_awaiter : interruptible {
  void await_suspend(std::coroutine_handle<> /*unused*/) const noexcept {
    coro_host::ask(coro_host::request::move, self).target = target;
  }

  unsigned target;
};

template <class T>
struct future_awaiter : interruptible {
  void await_suspend(std::coroutine_handle<> /*unused*/) const noexcept {
    coro_host::ask(coro_host::request::await_future, self).awaited = state;
  }
  T await_resume() const {
    interruptible::await_resume();
    return source.get();
  }

  future<T>& source;
  future_core* state;
};

template <class T>
struct scratch_awaiter : interruptible {
  bool await_ready() noexcept {
    SPDAG_TRY {
      if (count > SIZE_MAX / 4 / sizeof(T)) SPDAG_THROW(std::bad_array_new_length());
      std::size_t* made = nullptr;
      first = static_cast<T*>(allocate_scratch(
          self, count * sizeof(T), alignof(T),
          [](void* all, std::size_t n) noexcept { std::destroy_n(static_cast<T*>(all), n); }, made));
      std::uninitialized_value_construct_n(first, count);
      *made = count;
    }
    SPDAG_CATCH(...) {
      self.fail(std::current_exception());
      self.traits |= coro_frame::interrupted;
    }
    return !self.has(coro_frame::interrupted);
  }
  void await_suspend(std::coroutine_handle<> /*unused*/) const noexcept {
    coro_host::ask(coro_host::request::join, self);
  }
  std::span<T> await_resume() const {
    interruptible::await_resume();
    return {first, count};
  }

  std::size_t count;
  T* first = nullptr;
};

template <class T>
class coro_promise : public promise_result<T> {
  using handle = std::coroutine_handle<coro_promise>;

 public:
  coro_promise() noexcept : promise_result<T>(its_type) {}

  SPDAG_INLINE static void* operator new(std::size_t size) {
    coro_state& state = this_worker().locals.coroutines;
    if (SPDAG_UNLIKELY(state.newest != coro_state::expected())) coro_host::throw_stray_task();
    return state.newest = state.frames.push(size);
  }
  SPDAG_INLINE static void operator delete(void* frame) noexcept { this_worker().locals.coroutines.frames.pop(frame); }

  SPDAG_INLINE void resume() { handle::from_promise(*this).resume(); }

  coro::task<T> get_return_object() noexcept { return coro::task<T>(*this); }
  static std::suspend_always initial_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { this->fail(std::current_exception()); }

  /// If the parent is at hand, the frame ends without suspending.
  struct final_awaiter {
    SPDAG_INLINE bool await_ready() const noexcept {
      coro_promise& own = self;

      const std::uint64_t kind = own.traits;
      if (SPDAG_UNLIKELY(kind > coro_frame::forked)) return false;
      if (kind != 0) {
        worker_state& worker = this_worker();
        if (SPDAG_UNLIKELY(worker.newest() != own.parent || !worker.try_pop_loose(own.parent))) return false;
      }
      SPDAG_TRY { own.template deliver<false>(); }
      SPDAG_CATCH(...) {
        own.fail(std::current_exception());
        own.traits |= coro_frame::holds_parent;
        return false;
      }

      return true;
    }
    void await_suspend(std::coroutine_handle<> /*unused*/) const noexcept {
      coro_host::ask(coro_host::request::end, self);
    }
    static void await_resume() noexcept {}

    coro_promise& self;
  };
  final_awaiter final_suspend() noexcept { return {*this}; }

  template <bool IsFork, class Slot, class... Call>
  SPDAG_INLINE child_awaiter<IsFork, Slot, Call...> await_transform(
      child_request<IsFork, Slot, Call...> request) noexcept {
    return {{*this}, request.slot, std::move(request.call)};
  }
  join_awaiter await_transform(join_request /*unused*/) noexcept { return {*this}; }
  move_awaiter await_transform(move_request request) noexcept { return {{*this}, request.target}; }
  template <class U>
  scratch_awaiter<U> await_transform(scratch_request<U> request) noexcept {
    return {{*this}, request.count};
  }
  template <class U>
  future_awaiter<U> await_transform(future<U>& source) noexcept {
    return {{*this}, source, future_access::state_if_any(source)};
  }
  template <class U>
  future_awaiter<U> await_transform(future<U>&& source) noexcept {
    return await_transform(source);
  }

 private:
  static constexpr coro_type its_type{
      {task_kind::loose, resume_coroutine},
      [](coro_frame& self) { static_cast<coro_promise&>(self).resume(); },
      [](coro_frame& self) noexcept { handle::from_promise(static_cast<coro_promise&>(self)).destroy(); },
      [](coro_frame& self) { static_cast<coro_promise&>(self).template deliver<true>(); },
      [](coro_frame& self) { return static_cast<coro_promise&>(self).defer(); }};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
