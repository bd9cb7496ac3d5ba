#pragma once

/// @addtogroup topic_spawning

#include <spdag/detail/hide_macros.hpp>

#include <memory>
#include <spdag/detail/callable.hpp>
#include <spdag/detail/pool_queue.hpp>
#include <spdag/detail/scope_guard.hpp>
#include <spdag/detail/worker_state.hpp>
#include <spdag/errors.hpp>

namespace spdag {
inline namespace v1 {

/// The order in which a participant of execute_tasks takes its own tasks.
enum class task_order : unsigned char {
  newest_first,  ///< Depth first: needs memory for the depth of the search only.
  oldest_first,  ///< Breadth first: needs memory for the breadth of the search.
};

namespace detail {

/// Moves the tail to a new block.
SPDAG_API void extend(queue_end& queue);
/// Finds the next task, after move_tail down or take_front has failed. The caller destroys it. Null at the end.
SPDAG_API void* next_task(queue_end& queue);
/// Serves a raised floor after an enq.
SPDAG_API void announce_task(queue_end& queue);

/// Passes the oldest quarter of the queue's tasks to `take`, while that returns true, and destroys them. By its owner.
SPDAG_API void give_oldest_tasks(queue_end& queue, function_ref<bool(void*)> take);

/// What one participant does with the tasks that it gets.
struct consumer {
  virtual ~consumer() = default;
  virtual void consume(queue_end& queue) = 0;
  virtual void add_to_total() = 0;
};

struct pool_request {
  const slot_type& slots;
  std::size_t threads;
  task_order order;
  void* first;  ///< The first task, which is moved from.
  void (*enq_first)(queue_end&, void* first);
  function_ref<std::unique_ptr<consumer>()> make_consumer;
};

SPDAG_API void run_pool(const pool_request& request);

template <class Functor, class Task>
class SPDAG_PER_MODE pool_consumer;
struct pool_access;

}  // namespace detail

/// Where a task of execute_tasks puts further tasks. Only the invocation that received it may use it.
template <class Task>
class task_pool {
 public:
  /// The type of the values that stand for tasks.
  using value_type = Task;

  task_pool(const task_pool&) = delete;
  task_pool& operator=(const task_pool&) = delete;

  /// Adds a copy of `task`, and never runs a task. Throws std::bad_alloc, or what the task's constructor throws.
  SPDAG_INLINE void enq(const Task& task) { emplace(task); }
  /// Moves `task` into the pool, and never runs a task. Throws std::bad_alloc, or what the task's constructor throws.
  SPDAG_INLINE void enq(Task&& task) { emplace(std::move(task)); }

 private:
  template <class, class>
  friend class detail::pool_consumer;
  friend struct detail::pool_access;

  explicit task_pool(detail::queue_end& queue) noexcept : queue_(queue), tail_(queue.own_tail()) {}

  static Task* at(std::uintptr_t address) noexcept { return reinterpret_cast<Task*>(address); }  // NOLINT(*-int-to-ptr)

  template <class From>
  SPDAG_INLINE void emplace(From&& task) {
    if (SPDAG_UNLIKELY(tail_ == queue_.end)) {
      detail::extend(queue_);
      tail_ = queue_.own_tail();
    }
    const std::uintptr_t slot = tail_;
    detail::note_reuse(at(slot), sizeof(Task));
    ::new (static_cast<void*>(at(slot))) Task(std::forward<From>(task));
    tail_ += sizeof(Task);
    if (SPDAG_UNLIKELY(!queue_.move_tail(tail_, slot))) detail::announce_task(queue_);
  }

  SPDAG_INLINE Task* next() {
    if (SPDAG_LIKELY(queue_.newest_first)) {
      tail_ -= sizeof(Task);
      if (tail_ == 0) __builtin_unreachable();
      if (SPDAG_LIKELY(queue_.move_tail(tail_, tail_))) return at(tail_);
    } else if (std::uintptr_t slot = 0; SPDAG_LIKELY(queue_.take_front(slot, sizeof(Task), tail_))) {
      if (slot == 0) __builtin_unreachable();
      return at(slot);
    }
    void* found = detail::next_task(queue_);
    tail_ = queue_.own_tail();
    return static_cast<Task*>(found);
  }

  detail::queue_end& queue_;
  std::uintptr_t tail_;  // A copy of the queue's, which can stay in a register.
};

namespace detail {

struct pool_access {
  template <class Task>
  static queue_end& queue_of(task_pool<Task>& pool) noexcept {
    return pool.queue_;
  }
};

template <class Functor, class Task>
using pool_result_t = result_t<Functor&, task_pool<Task>&, Task&&>;

template <class Result, class = void>
inline constexpr bool can_sum_v = std::is_void_v<Result>;
template <class Result>
inline constexpr bool
    can_sum_v<Result, std::void_t<decltype(Result()), decltype(std::declval<Result&>() += std::declval<Result>())>> =
        true;

template <class Functor, class Task>
class SPDAG_PER_MODE pool_consumer final : public consumer {
 public:
  using result = pool_result_t<Functor, Task>;
  static constexpr bool has_result = !std::is_void_v<result>;

  static result run(std::size_t threads, const Functor& f, Task& first, task_order order) {
    static constexpr slot_type slots{sizeof(Task), alignof(Task), relocate,
                                     [](void* slot) noexcept { static_cast<Task*>(slot)->~Task(); }};
    auto total = value_t<result>();
    SPDAG_CONTAINED(run_pool(
        {slots, threads, order, std::addressof(first),
         [](queue_end& queue, void* task) { task_pool<Task>(queue).enq(std::move(*static_cast<Task*>(task))); },
         [&]() -> std::unique_ptr<consumer> { return std::make_unique<pool_consumer>(f, total); }}));
    if constexpr (has_result) return total;
  }

  pool_consumer(const Functor& f, value_t<result>& total) : f_(f), total_(total) {}  // NOLINT(*-pass-by-value)

  void consume(queue_end& queue) override {
    note_private(this, sizeof *this);
    note_private(&queue, sizeof queue);
    const worker_state& worker = this_worker();
    task_pool<Task> pool(queue);
    auto sum = value_t<result>();
    while (Task* slot = pool.next()) {
      Task task = take(*slot);
      if (SPDAG_UNLIKELY(worker.is_raised())) attend();
      if constexpr (has_result) {
        sum += f_(pool, std::move(task));
      } else {
        f_(pool, std::move(task));
      }
    }
    if constexpr (has_result) partial_ += std::move(sum);
  }

  void add_to_total() override {
    if constexpr (has_result) total_ += std::move(partial_);
  }

 private:
  SPDAG_INLINE static Task take(Task& slot) {
    const scope_guard cleanup([&] { slot.~Task(); });
    return std::move(slot);
  }

  static void relocate(void* from, void* to, std::size_t count) {
    const scope_guard cleanup([&] { std::destroy_n(static_cast<Task*>(from), count); });
    std::uninitialized_move_n(static_cast<Task*>(from), count, static_cast<Task*>(to));
  }

  callable_t<Functor> f_;
  value_t<result> partial_ = value_t<result>();
  value_t<result>& total_;
};

}  // namespace detail

/// Calls `f(pool, std::move(task))` on `first` and on every task that those calls enqueue, and returns the sum of their
/// results, folded from `R()` with an associative and commutative `+=`. The result may be void.
///
/// At most `threads` workers take part (0 for all), each with its own copy of `f`. Tasks must not wait for one another.
/// If one throws, those not yet started are destroyed and one exception is rethrown.
template <class Functor, class Task>
SPDAG_PER_MODE detail::pool_result_t<Functor, Task> execute_tasks(std::size_t threads,
                                                                  Functor f,   // NOLINT(*-unnecessary-value-param)
                                                                  Task first,  // NOLINT(*-unnecessary-value-param)
                                                                  task_order order = task_order::newest_first) {
  static_assert(std::is_copy_constructible_v<Functor>, "execute_tasks copies its functor for each participant");
  static_assert(detail::can_sum_v<detail::pool_result_t<Functor, Task>>,
                "the functor of execute_tasks must return void, or a type with a default constructor and +=");
  return detail::pool_consumer<Functor, Task>::run(threads, f, first, order);
}

/// Calls `execute_tasks(0, f, first, order)`, in which all workers may take part.
template <class Functor, class Task, class = std::enable_if_t<!std::is_arithmetic_v<Functor>>>
SPDAG_PER_MODE detail::pool_result_t<Functor, Task> execute_tasks(Functor f, Task first,
                                                                  task_order order = task_order::newest_first) {
  return execute_tasks(std::size_t{0}, std::move(f), std::move(first), order);
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
