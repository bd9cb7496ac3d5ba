// The state behind a future, apart from its value.
//
// Invariant: a state is published exactly once, and has at most one listener, because futures are move-only. A shared
// one has a list of followers instead. A state and its inputs refer to each other only until they are ready, and every
// input becomes ready in the end.
//
// Whoever completes a state gives up its reference first. So the consumer is the one to destroy it, and a plugin may be
// closed as soon as its futures have been consumed.
#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <spdag/detail/cancel_flag.hpp>
#include <spdag/detail/time_limit.hpp>
#include <spdag/priority.hpp>
#include <spdag/sync.hpp>
#include <utility>
#include <vector>

namespace spdag {
inline namespace v1 {

class scheduler;

namespace detail {

class dag_point;
class future_follower;
class future_timer;
class submitted_finish;
class submitted_job;

/// A counted reference to a future_core.
template <class State>
class state_ptr {
 public:
  state_ptr() noexcept = default;
  explicit state_ptr(State* state) noexcept : state_(state) {
    if (state_ != nullptr) state_->retain();
  }
  state_ptr(const state_ptr& other) noexcept : state_ptr(other.state_) {}
  state_ptr(state_ptr&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  state_ptr& operator=(state_ptr other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~state_ptr() {
    if (state_ != nullptr) state_->release();
  }

  /// Gives up the reference without releasing it.
  State* detach() noexcept { return std::exchange(state_, nullptr); }

  State* get() const noexcept { return state_; }
  State* operator->() const noexcept { return state_; }
  explicit operator bool() const noexcept { return state_ != nullptr; }

 private:
  State* state_ = nullptr;
};

class SPDAG_API future_core {
 public:
  using ptr = state_ptr<future_core>;

  future_core() noexcept;
  future_core(const future_core&) = delete;
  future_core& operator=(const future_core&) = delete;
  virtual ~future_core();

  void retain() noexcept;
  void release() noexcept;

  bool is_ready() const noexcept { return ready_.is_set(); }
  bool wait_until(std::chrono::steady_clock::time_point deadline) const;
  void wait_interruptibly() const;
  /// These two are for when it is ready, by its one consumer unless it is shared.
  bool has_failed() const noexcept { return was_cancelled_ || error_; }
  void rethrow_if_failed();
  void cancel() noexcept;
  /// Throws std::bad_alloc or std::system_error, and then has changed nothing.
  void cancel_at(time_limit limit);
  /// Lets it have followers and any number of consumers. It must have no listener.
  void share() noexcept;

  /// Makes the state ready, with its value or with `error`, and then whatever that completes in its turn.
  static void publish(ptr state, std::exception_ptr error) noexcept;

  /// Has run_body() called as a new job: at once, or when the inputs are ready if this comes before await_inputs().
  /// A null `target` means the current scheduler, and no `level` the caller's priority.
  void submit_to(const scheduler* target, std::optional<priority> level);
  void prepare_job();
  /// Like submit_to, on the current scheduler, for a body that adds tasks to current_finish() or holds it open.
  void submit_as_finish();

  /// Makes room for inputs, so that the two calls below cannot fail.
  void reserve_inputs(std::size_t count);
  void add_input(future_core& added) noexcept;
  static void await_inputs(ptr state) noexcept;

 protected:
  /// The job's work. If it adds an input, the state waits for that too.
  virtual void run_body() {}
  /// Destroys the job's callable, whether or not it ran.
  virtual void drop_body() noexcept {}
  /// Hears of each input as it becomes ready, perhaps of several at once. collect() comes after all these calls.
  virtual void notice(const future_core& /*input*/) noexcept {}
  /// Takes the value from inputs that are ready, or throws.
  virtual void collect() {}
  /// Whether cancel() is to publish the state, which has no job or input to wait for.
  virtual bool claim_for_cancel() noexcept { return false; }

  /// For a promise: has a recording count the caller's path as leading to the value.
  void note_setter() noexcept;

  /// The inputs, which are ready and are now the caller's.
  std::vector<ptr> take_inputs() noexcept;
  void cancel_inputs() noexcept;

 private:
  friend class future_follower;
  friend class future_timer;
  friend class submitted_finish;
  friend class submitted_job;

  static ptr note_input_ready(ptr state, std::exception_ptr& error) noexcept;
  static void end_job(ptr state, std::exception_ptr error) noexcept;
  void note_launch() noexcept;
  void run_body_as_task();
  bool begin_cancel() noexcept;
  bool drop_reference() noexcept;
  ptr input(std::size_t index) noexcept;

  std::atomic<std::size_t> references_{0};
  event ready_;
  bool was_cancelled_ = false;
  bool is_alarm_ = false;  // Whether it only waits for a time, so that it is of no use once nobody refers to it.
  // These two are under the lock, and lie here to fill a gap.
  bool published_ = false;
  bool is_shared_ = false;
  cancel_flag cancel_;
  std::exception_ptr error_;
  std::unique_ptr<submitted_job> prepared_job_;
  ptr next_to_cancel_;
  std::unique_ptr<dag_point> observed_;  // If it was made by a task that a tool is observing.

  std::mutex lock_;  // For all below. It is never held over user code.
  ptr listener_;     // Or the newest follower.
  future_timer* timer_ = nullptr;
  std::vector<ptr> inputs_;
  std::size_t awaited_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
