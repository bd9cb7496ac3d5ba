// The tasks with which libstdc++ sorts and merges. They are no part of oneTBB's specification, and nothing else may use
// them.
#pragma once

#include <forward_list>
#include <spdag/tbb/arena.hpp>

namespace tbb {
inline namespace spdag_v1 {
namespace impl {

struct execution_data;

class pstl_task {
 public:
  virtual ~pstl_task() = default;
  /// Each returns the task to run next, or null.
  virtual pstl_task* execute(execution_data& data) = 0;
  virtual pstl_task* cancel(execution_data& data) = 0;
};

/// What the tasks of one sort share. libstdc++ destroys them, but frees only some, so all are freed together at the
/// end.
struct execution_data {
  using memory = std::unique_ptr<void, void (*)(void*)>;

  void adopt(memory block) {
    const std::lock_guard guard(lock);
    blocks.push_front(std::move(block));
  }

  task_group_context* context;
  std::mutex lock{};
  std::forward_list<memory> blocks{};
};

class small_object_allocator {
 public:
  /// For the first task, which execute_and_wait takes over.
  template <class Task, class... Arguments>
  static Task* new_object(Arguments&&... arguments) {
    return make<Task>([](execution_data::memory& block) { static_cast<void>(block.release()); },
                      std::forward<Arguments>(arguments)...);
  }

  template <class Task, class... Arguments>
  static Task* new_object(execution_data& data, Arguments&&... arguments) {
    return make<Task>([&](execution_data::memory& block) { data.adopt(std::move(block)); },
                      std::forward<Arguments>(arguments)...);
  }

  static void deallocate(void* /*task*/, const execution_data& /*data*/) noexcept {}

  static execution_data::memory own(void* block) noexcept {
    return {block, [](void* spent) { ::operator delete(spent, alignment); }};
  }

 private:
  static constexpr std::align_val_t alignment{64};

  template <class Task, class Keep, class... Arguments>
  static Task* make(Keep keep, Arguments&&... arguments) {
    static_assert(alignof(Task) <= static_cast<std::size_t>(alignment));
    execution_data::memory block = own(::operator new(sizeof(Task), alignment));
    Task* const made = ::new (block.get()) Task(std::forward<Arguments>(arguments)...);
    keep(block);
    return made;
  }
};

/// A finish waits for all the tasks, so there is nothing to count.
struct wait_context {
  wait_context(std::uint32_t /*count*/) noexcept {}
  static void release() noexcept {}
};

/// The tasks are asyncs of the sort's finish, and each is told its context through this.
struct sort_context : task_group_context {
  execution_data data{this};
};

inline void run_chain(pstl_task* next, sort_context& sort) {
  while (next != nullptr) {
    if (!run_task(sort, [&] { next = next->execute(sort.data); })) next = next->cancel(sort.data);
  }
}

inline void spawn(pstl_task& added, task_group_context& context) {
  spdag::async([&added, &context] { run_chain(&added, static_cast<sort_context&>(context)); });
}

/// libstdc++ never looks at the context that it passes, so the sort has one of its own in that one's place.
inline void execute_and_wait(pstl_task& first, task_group_context& /*context*/, wait_context& /*count*/,
                             task_group_context& /*same*/) {
  sort_context sort;
  sort.data.adopt(small_object_allocator::own(dynamic_cast<void*>(&first)));
  run_algorithm(&sort, [&](task_group_context& /*same*/) { run_chain(&first, sort); });
}

}  // namespace impl

}  // namespace spdag_v1

namespace detail::d1 {
using task = impl::pstl_task;
using impl::execute_and_wait;
using impl::execution_data;
using impl::small_object_allocator;
using impl::spawn;
using impl::wait_context;
}  // namespace detail::d1

}  // namespace tbb
