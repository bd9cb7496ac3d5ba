// An owner pushes tasks and then falls silent. Each other worker searches and sleeps as in search.cpp, takes one task
// and is then busy for ever. There is a task for each, so a lost wake-up leaves a worker parked: a deadlock.
#include "expect.hpp"
#include "scheduler/sleep_registry.hpp"
#include "seat.hpp"

namespace model {
namespace {

struct job {
  bool is_within(const job* bound) const noexcept { return bound == nullptr || bound == this; }
};

template <bool HasHeavyFence>
class sleep_scenario : public scenario {
 public:
  void verify() override { require(taken_.load() == pushed_, "each task is taken"); }

 protected:
  using registry = spdag::detail::sleep_registry<job>;

  /// As in worker::promote_all and worker::enter_context.
  void enter(const job& next) {
    if (seat_.deque.is_raised()) serve();
    if (seat_.deque.newest() != nullptr) {
      const auto guard = seat_.lock_own();
      seat_.promote_own(false);
    }
    auto guard = seat_.lock_own();
    context_ = &next;
    guard.unlock();
    if (sleepers_.anyone_sleeps()) seat_.control.raise(spdag::detail::sleeper_asks);
  }

  void push() {
    if (choose(2) == 0) pause();
    job_of_[pushed_] = context_;
    tasks_[pushed_].payload = pushed_;
    seat_.deque.push(tasks_[pushed_++]);
    if (seat_.deque.is_raised()) serve();
  }

  /// Searches until it has taken a task, or is called away. Returns how many tasks have been taken by then.
  unsigned work(unsigned index, const job* bound) {
    if (choose(2) == 0) pause();
    if (bound == nullptr) sleepers_.begin_search();
    bool found = false;
    while (!found && !is_called_.load()) {
      found = choose(2) == 0 && steal(bound);
      if (found || sees_work(bound)) continue;
      sleepers_.sleep(
          beds_[index], bound, [this] { alert_owner(); }, [&] { return sees_work(bound); },
          [this] { return is_called_.load(); });
    }
    if (bound == nullptr) sleepers_.end_search();
    return found ? taken_.fetch_add(1) + 1 : taken_.load();
  }

  /// Wakes a worker for a fiber of its own.
  void call(unsigned index) {
    is_called_.store(true);
    beds_[index].bed.unpark();
  }

  const job first_job_{};
  const job second_job_{};

 private:
  /// As worker::serve.
  void serve() {
    auto guard = seat_.lock_own();
    const unsigned reasons = seat_.control.lower();
    const bool awaited = (reasons & spdag::detail::sleeper_asks) != 0 && sleepers_.is_awaited(*context_);
    const std::size_t before = seat_.public_size();
    if (awaited || (reasons & spdag::detail::thief_asks) != 0) seat_.promote_own(true);
    const bool promoted = seat_.public_size() != before;
    guard.unlock();
    if ((reasons & spdag::detail::sleeper_asks) != 0) reach(awaited ? "announced" : "dropped a request");
    if (awaited && (promoted || before != 0)) sleepers_.announce(*context_);
    if (awaited && !promoted) seat_.control.raise(spdag::detail::sleeper_asks);
  }

  void alert_owner() {
    seat_.control.raise(spdag::detail::sleeper_asks);
    if (HasHeavyFence) spdag::detail::heavy_fence();
  }

  auto within(const job* bound) const {
    return [this, bound](const entry* task) { return job_of_[task->payload]->is_within(bound); };
  }

  bool has_private_work(const job* bound) const { return seat_.control.has_entries() && context_->is_within(bound); }

  bool sees_work(const job* bound) {
    const std::lock_guard guard(seat_.lock);
    return seat_.offers(within(bound)) || has_private_work(bound);
  }

  bool steal(const job* bound) {
    std::unique_lock guard(seat_.lock);
    if (seat_.take(within(bound)) != nullptr) return true;
    if (!has_private_work(bound)) return false;
    seat_.control.raise(spdag::detail::thief_asks);
    guard.unlock();
    guard.lock();
    if (!seat_.control.is_pending(spdag::detail::thief_asks) || !has_private_work(bound)) return false;
    if (seat_.seize()) reach("seized");
    return false;
  }

  seat seat_{HasHeavyFence};
  const job* context_ = &first_job_;
  registry sleepers_;
  std::array<registry::sleeper, max_threads> beds_;
  std::array<entry, 3> tasks_;
  std::array<const job*, 3> job_of_{};
  unsigned pushed_ = 0;
  spdag::detail::atomic<unsigned> taken_{0};
  spdag::detail::atomic<bool> is_called_{false};
};

/// One to three workers of one job. Each is free, or confined to the job.
template <bool HasHeavyFence, bool MayBeConfined>
class one_job : public sleep_scenario<HasHeavyFence> {
  void run_thread(unsigned index) override {
    if (index == 0) {
      for (unsigned i = 0; i < workers_; ++i) this->push();
    } else if (index <= workers_) {
      this->work(index, MayBeConfined && choose(2) == 0 ? &this->first_job_ : nullptr);
    }
  }

  const unsigned workers_ = 1 + choose(3);
};

/// The owner moves from one job to another, and each job has a confined worker.
class two_jobs : public sleep_scenario<true> {
  void run_thread(unsigned index) override {
    if (index == 0) {
      push();
      enter(second_job_);
      push();
    } else if (index <= 2) {
      work(index, index == 1 ? &first_job_ : &second_job_);
    }
  }
};

/// Two free workers, and one confined to a job with no tasks, which must not use up their wake-ups.
class bystander : public sleep_scenario<true> {
  void run_thread(unsigned index) override {
    if (index == 0) {
      push();
      push();
    } else if (index == 3) {
      work(index, &second_job_);
    } else if (work(index, nullptr) == 2) {
      call(3);
    }
  }
};

TEST(Sleep, FreeWorkersMissNoTask) {
  EXPECT_TRUE((holds<one_job<true, false>>(15'000, {"parked", "announced", "dropped a request", "seized"})));
}

TEST(Sleep, FreeAndConfinedWorkersMissNoTask) {
  EXPECT_TRUE((holds<one_job<true, true>>(15'000, {"parked", "announced", "dropped a request", "seized"})));
}

TEST(Sleep, NoTaskIsMissedWithoutTheHeavyFence) {
  EXPECT_TRUE((holds<one_job<false, true>>(10'000, {"parked", "announced", "dropped a request", "seized"})));
}

TEST(Sleep, AChangeOfJobRenewsTheRequest) {
  EXPECT_TRUE(holds<two_jobs>(10'000, {"parked", "announced", "dropped a request"}));
}

TEST(Sleep, ASleeperOfAnotherJobTakesNoWakeUp) { EXPECT_TRUE(holds<bystander>(10'000, {"parked", "announced"})); }

TEST(SleepMutant, SleepingWithNoFenceLosesAWakeUp) {
  EXPECT_TRUE((fails_with<one_job<true, false>>(verdict::deadlock, {"alert_owner", operation::fence})));
}

TEST(SleepMutant, AConfinedSleeperNeedsTheFenceToo) {
  EXPECT_TRUE(fails_with<two_jobs>(verdict::deadlock, {"alert_owner", operation::fence}));
}

}  // namespace
}  // namespace model
