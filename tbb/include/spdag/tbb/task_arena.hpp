// task_arena and this_task_arena.
#pragma once

#include <spdag/tbb/arena.hpp>

namespace tbb {
inline namespace spdag_v1 {

struct attach {};

class task_arena {
 public:
  static constexpr int automatic = -1, not_initialized = -2;

  using attach = tbb::attach;

  /// Arenas have threads of their own, so a priority has nothing to take threads from.
  enum class priority { low, normal, high };

  struct constraints {
    constraints(numa_node_id node = automatic, int most = automatic) noexcept : numa_id(node), max_concurrency(most) {}

    constraints& set_numa_id(numa_node_id node) noexcept { return numa_id = node, *this; }
    constraints& set_max_concurrency(int most) noexcept { return max_concurrency = most, *this; }

    numa_node_id numa_id;
    int max_concurrency;
  };

  /// A caller does not join an arena, so no slot is reserved for it.
  task_arena(int most = automatic, unsigned /*reserved*/ = 1, priority /*level*/ = priority::normal) noexcept
      : size_(most) {}
  task_arena(const constraints& rules, unsigned /*reserved*/ = 1, priority /*level*/ = priority::normal) noexcept
      : size_(rules.max_concurrency) {}
  task_arena(const task_arena& settings) : size_(settings.max_concurrency()) {}
  explicit task_arena(attach tag) { initialize(tag); }
  task_arena& operator=(const task_arena&) = delete;
  ~task_arena() = default;

  void initialize() { static_cast<void>(state()); }
  void initialize(int most, unsigned /*reserved*/ = 1, priority /*level*/ = priority::normal) {
    if (!is_active()) size_ = most;
    initialize();
  }
  void initialize(const constraints& rules, unsigned reserved = 1, priority level = priority::normal) {
    initialize(rules.max_concurrency, reserved, level);
  }
  void initialize(attach /*tag*/) {
    const std::lock_guard guard(lock_);
    if (state_) return;
    state_ = {std::shared_ptr<void>(), &impl::arena::current()};
    size_ = state_->size;
  }

  void terminate() {
    const std::lock_guard guard(lock_);
    state_.reset();
  }

  bool is_active() const {
    const std::lock_guard guard(lock_);
    return state_ != nullptr;
  }

  int max_concurrency() const { return size_ > 0 ? size_ : info::default_concurrency(); }

  template <class F>
  decltype(auto) execute(F&& f) {
    const std::shared_ptr<impl::arena> own = state();
    return impl::result_through(f, [&](const auto& call) { own->execute(call); });
  }

  /// The task keeps the arena's threads, and an exception from it ends the program.
  template <class F>
  void enqueue(F&& f) {
    const std::shared_ptr<impl::arena> own = state();
    static_cast<void>(own->scheduler().submit([own, kept = std::forward<F>(f)]() noexcept { kept(); }));
  }

 private:
  std::shared_ptr<impl::arena> state() {
    const std::lock_guard guard(lock_);
    return state_ ? state_ : state_ = impl::arena::take(max_concurrency());
  }

  int size_ = automatic;
  mutable std::mutex lock_;
  std::shared_ptr<impl::arena> state_;
};

namespace impl {

/// A program has this variable, and so adds its reason as it starts, only if it has a call of current_thread_index.
template <class Unused>
inline const bool announces_indices = ++reasons_to_submit != 0;

}  // namespace impl

namespace this_task_arena {

template <class Unused = void>
int current_thread_index() {
  static_cast<void>(impl::announces_indices<Unused>);
  if (impl::running_task::current() == nullptr && impl::arena::of_this_thread() == nullptr) return 0;
  return static_cast<int>(spdag::worker_index());
}

inline int max_concurrency() {
  const impl::arena* const current = impl::arena::of_this_thread();
  return current != nullptr ? current->size : static_cast<int>(spdag::worker_count());
}

template <class F>
decltype(auto) isolate(F&& f) {
  return impl::result_through(f, [](const auto& call) {
    const impl::running_task* const caller = impl::running_task::current();
    // The mark also keeps the algorithms inside from submitting work, which an isolate may not wait for.
    task_group_context own(task_group_context::isolated);
    const auto as_task = [&] {
      const impl::running_task mark(caller != nullptr ? caller->context : own);
      call();
    };
    impl::enter(caller, [&] { spdag::isolate([&] { spdag::finish(as_task); }); });
  });
}

template <class F>
void enqueue(F&& f) {
  task_arena(attach()).enqueue(std::forward<F>(f));
}

}  // namespace this_task_arena

namespace info {

inline int default_concurrency(const task_arena::constraints& rules) {
  return rules.max_concurrency > 0 ? rules.max_concurrency : default_concurrency();
}

}  // namespace info

}  // namespace spdag_v1
}  // namespace tbb
