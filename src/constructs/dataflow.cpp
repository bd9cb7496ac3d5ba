// How the tasks of a dataflow are made, run and used again.
//
// They are loose tasks of a hidden finish. The body gives each new one its edges (access_table.hpp), and whoever finds
// it ready pushes it or runs it (dependent.hpp). One that has ended goes back to the body, which alone touches the
// table and the memory. The body takes them back only when the *window* is full: when it has made as many as it may.
//
// Invariant: every task that is added passes through `work` once, after all that it follows. A failure changes none of
// that, and only keeps callables from being called. So a body that waits for room is always woken.
#include <spdag/dataflow.hpp>
#include <spdag/profile.hpp>

#include "constructs/access_table.hpp"
#include "constructs/flow_history.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// Its callable comes after it in memory, and then its accesses.
struct flow_task : loose_task, dependent {
  /// It ignores `execute`, since a task has to release its successors after a failure too.
  static void run(task& erased, bool execute);
  static constexpr task_type its_type{task_kind::loose, run};

  explicit flow_task(flow_run& its_owner) noexcept : loose_task(its_type), owner(its_owner) {}

  flow_run& owner;
  void (*run_callable)(void*, bool) = nullptr;
  void* callable = nullptr;
  access_table::access* accesses = nullptr;
  std::uint32_t access_count = 0;
  std::uint32_t size_class = 0;
  flow_route* route = nullptr;  ///< Null unless a tool is watching. It is freed as soon as the task has run.
};

/// Memory for tasks, in sizes that are powers of two.
class task_memory {
 public:
  explicit task_memory(arena& source) noexcept : source_(source) {}

  /// Makes a task that has room for the request's callable and accesses. Throws std::bad_alloc.
  SPDAG_INLINE flow_task& take(flow_run& owner, const flow_request& request) {
    constexpr std::size_t word = alignof(flow_task);
    const std::size_t alignment = std::max(request.type.alignment, word);
    const std::size_t accesses_at =
        sizeof(flow_task) + (alignment - word) + (request.type.size + word - 1) / word * word;
    const std::size_t size = accesses_at + request.use_count * sizeof(access_table::access);
    const auto size_class = static_cast<std::uint32_t>(64 - __builtin_clzll(size - 1));
    task*& first = unused_[size_class];
    void* room = SPDAG_LIKELY(first != nullptr) ? std::exchange(first, first->below) : allocate(size_class);
    auto& made = *::new (room) flow_task(owner);
    auto* const after = reinterpret_cast<char*>(&made + 1);
    made.callable = after + (-reinterpret_cast<std::uintptr_t>(after) & (alignment - 1));
    made.accesses = reinterpret_cast<access_table::access*>(static_cast<char*>(room) + accesses_at);
    made.size_class = size_class;
    return made;
  }

  void give(flow_task& spent) noexcept { spent.below = std::exchange(unused_[spent.size_class], &spent); }

 private:
  // With a stride of a power of two, the first lines of all the tasks would compete for a few sets of the cache.
  void* allocate(std::uint32_t size_class) {
    return source_.allocate((std::size_t{1} << size_class) + cache_line, cache_line);
  }

  arena& source_;
  std::array<task*, 64> unused_{};
};

/// The tasks that have ended, on their way back to the body.
class alignas(cache_line) ended_tasks {
 public:
  /// The task may be used again at once.
  void add(task& ended) noexcept {
    sanitizer::release(this);
    ended.below = newest_.load(std::memory_order_relaxed);  // Needs no pair: the exchange checks it.
    while (!newest_.compare_exchange_weak(ended.below, &ended)) {
    }
    if (SPDAG_UNLIKELY(wanted_ > 0) && --wanted_ == 0) wake_on(this, wake::everyone);
  }

  /// Returns them all, as a list through `below`. If there is none it waits for about `worth_waking` of them, and at
  /// least that many must be pending. Throws std::bad_alloc if it cannot wait.
  task* take(int worth_waking) {
    while (newest_ == nullptr) {
      // A task that the second look misses is added after this store, and so is counted.
      wanted_ = worth_waking;
      const scope_guard done([this] { wanted_ = 0; });
      if (newest_ == nullptr) wait_on(this, wait_kind::signal, [this] { return wanted_ > 0; });
    }
    task* const all = newest_.exchange(nullptr);
    sanitizer::acquire(this);
    return all;
  }

 private:
  std::atomic<task*> newest_{nullptr};
  std::atomic<int> wanted_{0};
};

/// Enough to keep every worker busy, and with few workers few enough to stay in the cache.
int window_for(unsigned workers) noexcept { return static_cast<int>(std::clamp(256 * workers, 1024U, 32768U)); }

}  // namespace

class flow_run {
 public:
  /// The dataflow that owns `handle`, if the running code is its body and is in no other finish or job.
  static flow_run& of(const task_flow* handle) {
    flow_run* const innermost = locals().flow;
    if (SPDAG_LIKELY(innermost != nullptr && &innermost->handle_ == handle && current_finish() == &innermost->scope_))
      return *innermost;
    throw usage_error(
        "spdag: only the body of a dataflow may add to its task_flow, while it runs and outside any other construct; "
        "its tasks and other threads may not");
  }

  void run(function_ref<void(task_flow&)> body) {
    const auto open = [&] {
      flow_run* const outer = std::exchange(locals().flow, this);
      const scope_guard close([&] {
        locals().flow = outer;
        history_ = {};  // No point may outlive its construct.
      });
      body(handle_);
    };
    scope_.run([&] { scope_.observed != nullptr ? scope_.observed->run_task({}, open) : open(); });
  }

  SPDAG_INLINE void add(const flow_request& request) {
    if (SPDAG_UNLIKELY(is_raised())) attend();
    if (SPDAG_UNLIKELY(room_ <= 0)) take_back_ended();
    if (SPDAG_UNLIKELY(scope_.errors.happened())) throw cancelled();
    flow_task& added = make(request);
    --room_;
    for (std::size_t i = 0; i < request.use_count; ++i) table_.add(added.accesses[i], added, request.uses[i]);
    if (added.seal()) push(added);
  }

  /// Runs a ready task, and then for as long as possible the oldest one that it has made ready.
  void work(flow_task* current) noexcept {
    while (current != nullptr) {
      call(*current);
      flow_task* next = nullptr;
      current->end([&](dependent& ready) {
        if (next != nullptr) push(*next);
        next = &static_cast<flow_task&>(ready);
      });
      ended_.add(*std::exchange(current, next));
      // The body may be about to have this thread, and a task that is not on the deque could not be stolen meanwhile.
      if (SPDAG_UNLIKELY(is_raised()) && next != nullptr) return push(*next);
    }
  }

 private:
  /// All that can fail in adding a task.
  SPDAG_INLINE flow_task& make(const flow_request& request) {
    flow_task& made = memory_.take(*this, request);
    scope_guard give_back([&] { memory_.give(made); });
    std::unique_ptr<flow_route> route;
    if (SPDAG_UNLIKELY(scope_.observed != nullptr || observed_thread::is_traced())) {
      route = std::make_unique<flow_route>();
      route->name = request.name;  // It may lie in the callable, which is about to be moved.
    }
    request.construct(made.callable);
    scope_guard destroy([&] { request.type.run(made.callable, false); });
    table_.reserve(request.use_count);
    if (SPDAG_UNLIKELY(route && scope_.observed != nullptr)) tell_observer(*route, request);
    destroy.dismiss();
    give_back.dismiss();
    made.run_callable = request.type.run;
    made.access_count = static_cast<std::uint32_t>(request.use_count);
    made.route = route.release();
    return made;
  }

  SPDAG_COLD void tell_observer(flow_route& route, const flow_request& request) noexcept {
    const unobserved paused(observed());
    try {
      history_.add(route, *scope_.observed, request);
    } catch (const std::bad_alloc&) {
      scope_.observed->note_loss();
    }
  }

  __attribute__((noinline)) void take_back_ended() {
    const unobserved paused(observed());
    for (task* next = ended_.take(window_ / 4); next != nullptr; ++room_) {
      auto& spent = static_cast<flow_task&>(*std::exchange(next, next->below));
      for (std::uint32_t i = 0; i < spent.access_count; ++i) table_.forget(spent.accesses[i]);
      memory_.give(spent);
    }
  }

  SPDAG_INLINE void call(flow_task& ready) noexcept {
    if (SPDAG_UNLIKELY(is_raised()) && !scope_.errors.happened() && must_skip()) scope_.errors.set_cancelled();
    try {
      SPDAG_LIKELY(ready.route == nullptr) ? run_callable(ready) : call_watched(ready);
    } catch (...) {
      scope_.errors.set(std::current_exception());
    }
  }

  SPDAG_INLINE void run_callable(flow_task& ready) { ready.run_callable(ready.callable, !scope_.errors.happened()); }

  SPDAG_COLD void call_watched(flow_task& ready) {
    const std::unique_ptr<flow_route> route(ready.route);
    if (scope_.observed != nullptr) return route->run(*scope_.observed, [&] { run_callable(ready); });
    std::optional<label> named;
    if (!route->name.empty()) named.emplace(route->name);
    run_callable(ready);
  }

  finish_scope scope_{async_rule::passes_through};
  ended_tasks ended_;

  // The rest belongs to the body.
  task_flow handle_;
  const int window_ = window_for(traits_of(*running_scheduler()).settings.workers);
  int room_ = window_;
  arena arena_;
  task_memory memory_{arena_};
  access_table table_{arena_};
  flow_history history_;
};

void flow_task::run(task& erased, bool /*execute*/) {
  auto& self = static_cast<flow_task&>(erased);
  self.owner.work(&self);
}

void add_to_flow(const task_flow* flow, const flow_request& request) { flow_run::of(flow).add(request); }

void run_dataflow(function_ref<void(task_flow&)> body) {
  start_construct([&] { flow_run().run(body); });
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
