// A futex made of a table of sleeping threads, each with a semaphore of its own.
//
// Invariant: a sleeper reads the word and joins its bucket under the bucket's lock, so a waker that has changed the
// word either finds it there or has been seen. A wake may come from a signal handler, which rules out a mutex and a
// condition variable. The lock spins instead, and its holder blocks signals, so that no handler waits for its own
// thread.
#include "platform/futex.hpp"

#include <pthread.h>

#include <algorithm>
#include <boost/intrusive/list.hpp>
#include <csignal>
#include <mutex>
#include <spdag/detail/scope_guard.hpp>
#include <thread>

#include "platform/address_table.hpp"
#include "platform/posix/semaphore.hpp"
#include "platform/spin_lock.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

struct sleeper : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
  const std::atomic<int>* word = nullptr;
  system_semaphore alarm;
};

class sleeper_bucket {
 public:
  /// Adds `self` if its word still holds `expected`.
  bool join(sleeper& self, int expected) noexcept {
    bool has_joined = false;
    with_lock([&] {
      has_joined = *self.word == expected;
      if (has_joined) sleepers_.push_back(self);
    });
    return has_joined;
  }

  /// False if a waker has already taken `self` out, and so is going to post.
  bool leave(sleeper& self) noexcept {
    bool was_there = false;
    with_lock([&] {
      was_there = self.is_linked();
      self.unlink();
    });
    return was_there;
  }

  void wake_one(const std::atomic<int>* word) noexcept {
    sleeper* chosen = nullptr;
    with_lock([&] {
      const auto found =
          std::find_if(sleepers_.begin(), sleepers_.end(), [word](const sleeper& each) { return each.word == word; });
      if (found == sleepers_.end()) return;
      chosen = &*found;
      chosen->unlink();
    });
    // The sleeper may take this thread's CPU at once, so the lock must be free by now.
    if (chosen != nullptr) chosen->alarm.post();
  }

 private:
  template <class F>
  void with_lock(F body) noexcept {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    {
      const std::lock_guard guard(lock_);
      body();
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  spin_lock lock_;
  boost::intrusive::list<sleeper, boost::intrusive::constant_time_size<false>> sleepers_;
};

using sleeper_table = address_table<sleeper_bucket>;

// A signal handler must not be the first to use the table.
[[gnu::constructor]] void make_sleeper_table() noexcept { sleeper_table::prepare(); }

bool take_post(system_semaphore& alarm, time_point deadline) noexcept {
  if (deadline == time_point::max()) return alarm.wait();
  constexpr time_point::duration longest = std::chrono::hours(24);  // A distant deadline could overflow.
  const time_point now = time_point::clock::now();
  return now < deadline && alarm.wait_for(std::min(deadline - now, longest));
}

}  // namespace

void futex_wait(std::atomic<int>& word, int expected, time_point deadline) noexcept {
  // pthread_cancel would end the thread in the wait, and leave its sleeper in the bucket.
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  const scope_guard restore([&] { pthread_setcancelstate(cancel_state, &cancel_state); });

  sleeper self;
  self.word = &word;
  // The caller tries again after an early return, by which time the system may have a semaphore to spare.
  if (!self.alarm.is_made()) return std::this_thread::sleep_for(std::chrono::milliseconds(1));
  sleeper_bucket& bucket = sleeper_table::at(&word);
  if (!bucket.join(self, expected) || take_post(self.alarm, deadline) || bucket.leave(self)) return;
  // The semaphore must outlive the post that is on its way.
  while (!self.alarm.wait()) {
  }
}

void futex_wake(std::atomic<int>& word) noexcept { sleeper_table::at(&word).wake_one(&word); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
