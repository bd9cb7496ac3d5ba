// task_group, on spdag's.
#pragma once

#include <spdag/sync.hpp>
#include <spdag/task_group.hpp>
#include <spdag/tbb/arena.hpp>

namespace tbb {
inline namespace spdag_v1 {

namespace impl {

/// spdag's task_group, except that no other task runs on a thread while it adds one. oneTBB's users count on that: CGAL
/// keeps a batch in thread-local memory across the call. So memory follows the number of tasks, as it does in oneTBB.
class unbounded_group {
 public:
  unbounded_group() noexcept {}  // NOLINT(modernize-use-equals-default): as for spdag's.
  unbounded_group(const unbounded_group&) = delete;
  unbounded_group& operator=(const unbounded_group&) = delete;
  ~unbounded_group() { core_.close(); }

  template <class F>
  SPDAG_INLINE void run(F&& f) {
    core_.add(std::forward<F>(f), false);
  }

  /// The scheduler has a thread for each core already. One more would preempt the holders of spin locks, such as
  /// CGAL's.
  SPDAG_INLINE void wait() {
    if (SPDAG_UNLIKELY(spdag::detail::this_worker().needs_attention())) core_.await_as_outsider();
    core_.wait();
  }

 private:
  spdag::detail::group_core core_;
};

}  // namespace impl

enum task_group_status { not_complete, complete, canceled };

class missing_wait : public std::exception {
 public:
  const char* what() const noexcept override {
    return "spdag::tbb: a task_group was destroyed before wait() was called";
  }
};

class task_group;

/// A task that a group will wait for, and that has yet to be given to run().
class task_handle {
 public:
  explicit operator bool() const noexcept { return task_ != nullptr; }

  friend bool operator==(const task_handle& handle, std::nullptr_t) noexcept { return !handle; }
  friend bool operator==(std::nullptr_t, const task_handle& handle) noexcept { return !handle; }
  friend bool operator!=(const task_handle& handle, std::nullptr_t) noexcept { return bool(handle); }
  friend bool operator!=(std::nullptr_t, const task_handle& handle) noexcept { return bool(handle); }

 private:
  friend class task_group;

  struct deferred {
    virtual ~deferred() = default;
    virtual void call() const = 0;
  };

  std::unique_ptr<const deferred> task_;
};

class SPDAG_TBB_SHARED task_group {
 public:
  task_group() noexcept : context_(own_context_) {}
  explicit task_group(task_group_context& context) noexcept : context_(context) {}
  task_group(const task_group&) = delete;
  task_group& operator=(const task_group&) = delete;

  /// Cancels the tasks that nothing has waited for. If that keeps one from running, it throws missing_wait.
  SPDAG_INLINE ~task_group() noexcept(false) {
    if (SPDAG_UNLIKELY(needs_wait_.load(relaxed))) abandon();
  }

  template <class F>
  SPDAG_INLINE void run(F&& f) {
    const impl::running_task* const caller = impl::running_task::current();
    impl::context_access::settle(context_, caller);
    if (!needs_wait_.load(relaxed)) needs_wait_.store(true, relaxed);
    auto task = [this, kept = std::forward<F>(f)]() __attribute__((always_inline)) {
      if (SPDAG_UNLIKELY(!impl::run_task(context_, kept))) has_skipped_.store(true, relaxed);
    };
    spdag::scheduler* const elsewhere =
        SPDAG_UNLIKELY(impl::arena::is_needed()) && caller == nullptr ? impl::arena::for_outsiders() : nullptr;
    SPDAG_LIKELY(elsewhere == nullptr) ? tasks_.run(std::move(task)) : run_on(*elsewhere, std::move(task));
  }

  void run(task_handle&& handle) {
    if (!handle) throw spdag::usage_error("spdag::tbb: run was given an empty task_handle");
    run([kept = std::move(handle.task_)] { kept->call(); });
  }

  template <class F>
  task_handle defer(F&& f) {
    task_handle made;
    made.task_ = std::make_unique<deferred<std::decay_t<F>>>(*this, std::forward<F>(f));
    return made;
  }

  template <class F>
  task_group_status run_and_wait(const F& f) {
    run([&f] { f(); });
    return wait();
  }

  task_group_status run_and_wait(task_handle&& handle) {
    run(std::move(handle));
    return wait();
  }

  SPDAG_INLINE task_group_status wait() {
    const spdag::detail::scope_guard renew([this]() __attribute__((always_inline)) {
      needs_wait_.store(false, relaxed);
      context_.reset();
    });
    SPDAG_UNLIKELY(impl::arena::is_needed()) ? wait_slowly() : tasks_.wait();
    if (SPDAG_UNLIKELY(has_deferred_.load(relaxed))) wait_slowly();
    return context_.is_group_execution_cancelled() ? canceled : complete;
  }

  void cancel() noexcept { context_.cancel_group_execution(); }

 private:
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;  // The group's own wait orders what matters.

  template <class F>
  class deferred final : public task_handle::deferred {
   public:
    template <class G>
    deferred(task_group& its_group, G&& f) : group_(its_group), body_(std::forward<G>(f)) {
      ++group_.handles_;
      group_.has_deferred_ = true;
    }
    ~deferred() override {
      const std::lock_guard guard(handle_lock);
      if (--group_.handles_ == 0) handles_gone().notify_all();
    }
    void call() const override { body_(); }

   private:
    task_group& group_;
    F body_;
  };

  template <class Task>
  SPDAG_COLD void run_on(spdag::scheduler& target, Task task) {
    target.run([&] { tasks_.run(std::move(task)); });
  }

  // A caller that has to stay out of the work waits for a task that does the waiting.
  SPDAG_COLD void wait_slowly() {
    impl::enter(impl::running_task::current(), [this] {
      for (tasks_.wait(); has_deferred_.exchange(false); tasks_.wait()) {
        std::unique_lock guard(handle_lock);
        handles_gone().wait(guard, [this] { return handles_ == 0; });
      }
    });
  }

  SPDAG_COLD void abandon() {
    has_skipped_ = false;
    const bool is_unwinding = std::uncaught_exceptions() != 0;
    cancel();
    try {
      wait_slowly();
    } catch (...) {  // Only wait() reports a task's failure.
    }
    if (has_skipped_ && !is_unwinding) throw missing_wait();
  }

  static spdag::condition_variable& handles_gone() {
    static auto* const made = new spdag::condition_variable;
    return *made;
  }

  static inline spdag::mutex handle_lock;

  task_group_context own_context_;
  task_group_context& context_;
  std::atomic<bool> needs_wait_{false}, has_skipped_{false}, has_deferred_{false};
  std::atomic<std::uint32_t> handles_{0};  // Deferred tasks that have yet to be destroyed.
  impl::unbounded_group tasks_;
};

}  // namespace spdag_v1
}  // namespace tbb
