// blocking: the process's pool of threads for calls that block. A call takes a permit from its scheduler's quota, and
// then an idle thread or a new one. It is a semaphore that holds the permits, so workers hold back while calls are in
// line for one.
//
// Invariant: a thread is idle again before it gives its call's permit back, so threads do not outnumber permits. The
// thread gives it back, and not the task, whose own thread may be unable to resume it. A call that is made by a
// construct inside another has a quota of the next depth, so it never waits for a permit that its own callers hold.
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>
#include <map>
#include <mutex>
#include <spdag/blocking.hpp>
#include <spdag/sync.hpp>

#include "platform/cpus.hpp"
#include "platform/process.hpp"
#include "platform/spin_lock.hpp"
#include "platform/spin_wait.hpp"
#include "platform/thread.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// An idle thread spins for about as long as it would take to wake, and then sleeps for a while before it ends.
constexpr std::chrono::microseconds spin{10};
constexpr std::chrono::milliseconds linger{20};

/// It exists while any call has or wants one of its permits.
struct quota {
  explicit quota(unsigned limit) : permits(limit) {}

  semaphore permits;
  std::size_t calls = 0;
};

/// A scheduler, and the number of calls of blocking that enclose those which share the quota.
using quota_name = std::pair<std::uintptr_t, unsigned>;
using quota_table = std::map<quota_name, quota>;

struct blocking_call {
  blocking_call(action its_body, quota_table::iterator its_quota) noexcept : body(its_body), allowance(its_quota) {}

  void run() noexcept {
    mode.apply();
    try {
      caller != nullptr ? program_observer::run_as(*caller, body) : body();
    } catch (...) {
      error = std::current_exception();
    }
  }

  /// The thread is using the caller's frame, so this cannot give up.
  void await_end() noexcept {
    const auto is_blocked = [this] { return !has_ended; };
    for (wait_kind kind = wait_kind::signal; is_blocked();) {
      try {
        wait_on(this, kind, is_blocked);
      } catch (const std::exception&) {
        kind = wait_kind::join;
      }
    }
    sanitizer::acquire(this);
  }

  void end() noexcept {
    allowance->second.permits.release();
    sanitizer::release(this);
    has_ended = true;
    wake_on(this, wake::everyone);
  }

  const action body;
  const quota_table::iterator allowance;
  observed_task* const caller = program_observer::exists() ? observed() : nullptr;  ///< It is paused meanwhile.
  const float_mode mode = float_mode::current();
  std::exception_ptr error;
  std::atomic<bool> has_ended{false};
};

/// How a thread that is idle is given its next call.
struct idle_thread : boost::intrusive::list_base_hook<> {
  blocking_call* next = nullptr;
  event is_called;
};

class blocking_pool {
 public:
  /// It is never destroyed, since static destructors and calls that outlast exit() may need it.
  static blocking_pool& instance() noexcept {
    static uninitialized<blocking_pool> room;
    static auto* const made = ::new (&room) blocking_pool;
    return *made;
  }

  void run(action body) {
    const auto own = join_quota();
    const scope_guard leave([&] { leave_quota(own); });
    semaphore& permits = own->second.permits;
    permits.acquire();
    scope_guard give_back([&] { permits.release(); });
    give_stack(take_stack());  // If the worker could not go on, this is the last chance to say so.
    blocking_call call(body, own);
    const unobserved paused(call.caller);
    if (!give_to_idle_thread(call)) start_thread(call);
    give_back.dismiss();
    call.await_end();
    if (call.error) std::rethrow_exception(call.error);
  }

 private:
  /// A thread that has a call.
  struct busy_thread : boost::intrusive::set_base_hook<> {
    struct identity_of {
      using type = const observed_thread*;
      type operator()(const busy_thread& each) const noexcept { return each.identity; }
    };

    const observed_thread* identity = &observed_thread::current();
    unsigned depth = 0;
  };

  quota_table::iterator join_quota() {
    const scheduler_state& scheduler = *running_scheduler();
    const std::lock_guard guard(lock_);
    const auto outer = busy_.find(outermost_caller());
    const quota_name name(reinterpret_cast<std::uintptr_t>(&scheduler), outer != busy_.end() ? outer->depth + 1 : 0);
    const auto found = quotas_.try_emplace(name, traits_of(scheduler).settings.max_blocking_threads).first;
    ++found->second.calls;
    return found;
  }

  void leave_quota(quota_table::iterator own) noexcept {
    const std::lock_guard guard(lock_);
    if (--own->second.calls == 0) quotas_.erase(own);
  }

  /// It picks the thread that has been idle for least long, so that those which are not needed end.
  bool give_to_idle_thread(blocking_call& call) noexcept {
    std::unique_lock guard(lock_);
    if (idle_.empty()) return false;
    idle_thread& chosen = idle_.back();
    idle_.pop_back();
    chosen.next = &call;
    guard.unlock();
    chosen.is_called.set();
    return true;
  }

  void start_thread(blocking_call& first) {
    system_thread thread;
    thread.bind(allowed_cpus());
    thread.begin([this, &first] {
      for (blocking_call* call = &first; call != nullptr;) call = serve(*call);
    });
  }

  /// Returns the thread's next call, or null if it is to end.
  blocking_call* serve(blocking_call& call) noexcept {
    busy_thread busy;
    busy.depth = call.allowance->first.second;
    std::unique_lock guard(lock_);
    busy_.insert(busy);
    guard.unlock();
    call.run();

    idle_thread idle;
    guard.lock();
    busy_.erase(busy_.iterator_to(busy));
    idle_.push_back(idle);
    guard.unlock();
    call.end();
    if (spin_until([&] { return idle.is_called.is_set(); }, spin) || idle.is_called.wait_for(linger)) return idle.next;

    guard.lock();
    if (idle.next == nullptr) {
      idle_.erase(idle_.iterator_to(idle));
      return nullptr;
    }
    guard.unlock();
    idle.is_called.wait();  // It was chosen just as its time ran out.
    return idle.next;
  }

  spin_lock lock_;
  quota_table quotas_;
  boost::intrusive::set<busy_thread, boost::intrusive::key_of_value<busy_thread::identity_of>> busy_;
  boost::intrusive::list<idle_thread> idle_;
};

// The child of a fork() has none of the threads, and none of the tasks that were waiting for them.
[[gnu::constructor]] void make_blocking_pool() noexcept {
  blocking_pool::instance();
  on_fork_in_child([] { ::new (&blocking_pool::instance()) blocking_pool; });
}

}  // namespace

void run_blocking(action body) { running_scheduler() != nullptr ? blocking_pool::instance().run(body) : body(); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
