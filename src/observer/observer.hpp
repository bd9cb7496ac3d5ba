// The hooks through which a tool, such as the profiler, watches a program. The scheduler and the constructs know tools
// by this header alone.
//
// A tool sees the dag as tasks and *points*. A point is a place where paths of the dag part or meet: the start of a
// forked task, a future, a node of a graph, or a whole construct. The hooks are fork, signal and join on a point,
// run_task for the beginning and end of a task, and pause for the time that a task waits or spends in the runtime.
//
// Invariant: while a thread runs an observed task its limit stays raised, so every construct goes out of line. That is
// where the hooks are, and so they cost other programs nothing.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <spdag/detail/function_ref.hpp>
#include <string_view>

namespace spdag {
inline namespace v1 {
namespace detail {

class dag_point;

/// Null if there was no memory for the point. The tool knows that, and the caller just leaves out the point's edges.
using point_ptr = std::unique_ptr<dag_point>;

/// What becomes of the running task at a fork.
enum class after_fork : unsigned char {
  unchanged,   ///< The point is only for later use, or the task's parts are not worth telling apart.
  goes_on,     ///< The rest of the task runs beside what starts at the point.
  hands_over,  ///< The task's path continues at the point, and no longer leads straight to the construct's end.
};

/// Where a task lies within its construct.
struct task_route {
  dag_point* from = nullptr;  ///< Null for the start of the construct.
  dag_point* to = nullptr;    ///< Null for its end.
  std::string_view name{};    ///< Its label, unless that is empty.
  bool resumes = false;       ///< Whether it is the rest of the task that forked `from`, and not a new one.
};

class dag_point {
 public:
  virtual ~dag_point() = default;

  /// Makes a point of the same construct, where the running task is now. For a thread that is not being observed, that
  /// is wherever this point has been reached from so far.
  virtual point_ptr fork(after_fork rest) noexcept = 0;
  /// Adds an edge to this point, from `source` or else from the running task.
  virtual void signal(dag_point* source) noexcept = 0;
  /// Has the rest of the running task follow all the edges to this point.
  virtual void join() noexcept = 0;
  /// On a construct or a future: calls `body` as one of its tasks.
  virtual void run_task(const task_route& route, action body) = 0;
  /// Says that the caller had no memory to keep a point in.
  virtual void note_loss() noexcept = 0;
};

class observed_task {
 public:
  /// Calls `body` with the point of a new construct. This task then goes on after all the tasks of that construct.
  virtual void run_construct(function_ref<void(dag_point&)> body) = 0;
  /// Makes the point of a future, which may outlive this task.
  virtual point_ptr make_future() noexcept = 0;
  /// False if the task was paused already.
  virtual bool pause() noexcept = 0;
  virtual void resume() noexcept = 0;
  /// Whether it belongs to a program_observer, and not to the profiler.
  virtual bool is_of_program() const noexcept { return false; }

 protected:
  ~observed_task() = default;
};

/// Pauses a task, if there is one, until the end of the scope.
class unobserved {
 public:
  explicit unobserved(observed_task* task) noexcept : paused_(task != nullptr && task->pause() ? task : nullptr) {}
  unobserved(const unobserved&) = delete;
  unobserved& operator=(const unobserved&) = delete;
  ~unobserved() {
    if (paused_ != nullptr) paused_->resume();
  }

 private:
  observed_task* paused_;
};

/// What happens outside the dag, to an object that is known by its address.
enum class happening : unsigned char {
  release,         ///< What the running task has done so far comes before...
  acquire,         ///< ...what a task does after this, on the same object.
  lock,            ///< Of a mutex.
  unlock,          ///< Of a mutex.
  notify,          ///< Of a condition variable.
  await,           ///< A task waits for a condition variable, and the object is its mutex.
  new_stack,       ///< Nothing is running on this stack, and something is about to.
  runtime_memory,  ///< Inlined code uses this memory, and the scheduler sees to it that that is safe.
};

/// A tool, such as the race checker, that observes every task of the program. Each scheduler then has one worker.
struct program_observer {
  using listener = void (*)(happening, const void* object, std::size_t size) noexcept;

  /// Before any scheduler has started. The tool itself gives each of the program's threads its first task.
  SPDAG_API static void install(listener hears) noexcept;
  /// From any thread: says which task is running from now on, and returns the last one.
  SPDAG_API static observed_task* exchange_task(observed_task* running) noexcept;

  /// From any thread: calls `body` as a part of a task that is paused, here or on another thread.
  static void run_as(observed_task& paused, action body);

  static bool exists() noexcept { return SPDAG_UNLIKELY(installed != nullptr); }
  static void tell(happening what, const void* object, std::size_t size = 0) noexcept {
    if (exists()) installed(what, object, size);
  }

  static inline listener installed = nullptr;
};

/// The number of a `spdag::label`'s text.
using label_id = std::uint32_t;
inline constexpr label_id no_label = 0;

/// The number of a thread in traces.
using track_id = std::uint32_t;

enum class activity : unsigned char { away, running, searching, sleeping };
enum class event_kind : unsigned char { activity, steal, join, wait, queue };

struct trace_event {
  std::int64_t time;    ///< Nanoseconds of the steady clock.
  std::int64_t detail;  ///< The victim's track for a steal, and when it began for a join, a wait or a queue.
  track_id track;
  label_id label;
  event_kind kind;
  activity doing;
};

/// Starts the tools that the environment asks for, the first time that it is called.
void start_observers_from_environment() noexcept;

/// How one thread appears to tools. Apart from the dag, they may want to hear what the scheduler does with the thread.
struct observed_thread {
  /// Null unless some tool wants events. It fills in the time.
  static inline std::atomic<void (*)(const void* scheduler, trace_event) noexcept> listener{nullptr};

  static bool is_traced() noexcept { return listener.load(std::memory_order_relaxed) != nullptr; }  // Only a hint.

  /// Never inlined, since the caller may have changed threads.
  SPDAG_API static observed_thread& current() noexcept;

  /// The running task, or null unless it is being observed. The asymmetric fence orders these two for a thief.
  observed_task* task() const noexcept { return task_.load(std::memory_order_relaxed); }
  void set_task(observed_task* next) noexcept { task_.store(next, std::memory_order_relaxed); }

  void report(event_kind kind, std::int64_t detail, activity doing = activity::running) const noexcept {
    if (auto* const tell = listener.load(); SPDAG_UNLIKELY(tell != nullptr))
      tell(scheduler, {0, detail, track, label, kind, doing});
  }
  void report(activity doing) const noexcept { report(event_kind::activity, 0, doing); }

  label_id label = no_label;  ///< That of the running task.
  track_id track = 0;
  const void* scheduler = nullptr;

 private:
  std::atomic<observed_task*> task_{nullptr};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
