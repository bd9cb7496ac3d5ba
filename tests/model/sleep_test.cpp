// An owner pushes tasks and then falls silent. Each other worker searches and sleeps as in search.cpp, in a stripe of
// its own or a shared one, takes or is dealt one task, and is then busy for ever. There is a task for each, so a lost
// wake-up leaves a worker parked: a deadlock.
#include <array>

#include "expect.hpp"
#include "tasks.hpp"

namespace model {
namespace {

template <bool HasHeavyFence>
class sleep_scenario : public scenario {
 public:
  void verify() override { require(taken_.load() == pushed_, "each task is taken"); }

 protected:
  void enter_second_job() {
    if (owner_.deque.is_raised()) owner_.serve();
    owner_.queue.promote_all(promoter());
    owner_.queue.enter(&second_scope_, owner_.idle);
  }

  void push() {
    if (choose(2) == 0) pause();
    owner_.push(tasks_[pushed_++]);
  }

  /// Searches until it has taken a task, or is called away. Returns how many tasks have been taken by then.
  unsigned work(unsigned index, const job* bound) {
    if (choose(2) == 0) pause();
    sleeper& self = sleepers_[index];
    self.slot = spdag::detail::striped_count::threads_per_stripe * index * choose(2);
    bool is_counted = false, found = false, has_slept = false;
    const auto count_as_searching = [&] {
      if (bound == nullptr && !std::exchange(is_counted, true)) owner_.idle.begin_search(self);
    };
    const auto last_look = [&] {
      if (owner_.queue.has_work(bound)) return true;
      attention::alert_owners([this](auto alert) { alert(owner_.queue.limit); });
      return owner_.queue.has_work(bound);
    };
    const auto park = [&] {
      if (is_called_.load()) return false;
      self.park();
      return has_slept = true;
    };
    while (!found && !is_called_.load()) {
      if (choose(2) == 0) count_as_searching();
      found = choose(2) == 0 ? owner_.steal(bound) != nullptr : bound == nullptr && is_dealt_a_task(index);
      if (found || (choose(2) == 0 && owner_.queue.has_work(bound))) continue;
      count_as_searching();
      owner_.idle.sleep(self, bound, choose(2) == 0, last_look, park);
    }
    if (found && has_slept && choose(2) == 0) owner_.idle.wake_free_workers(2, choose(max_threads));
    if (is_counted) owner_.idle.end_search(self);
    return found ? taken_.fetch_add(1) + 1 : taken_.load();
  }

  /// Wakes a worker for a fiber of its own.
  void call(unsigned index) {
    is_called_.store(true);
    sleepers_[index].unpark();
  }

  owner owner_{HasHeavyFence};
  const job& first_job_ = owner_.first_job;
  const job second_job_{};

 private:
  using sleeper = spdag::detail::idle_set<job>::sleeper;

  bool is_dealt_a_task(unsigned index) {
    owner_.inlets[index].open(2);
    pause();
    return owner_.inlets[index].close().has_value();
  }

  scope second_scope_{second_job_};
  std::array<sleeper, max_threads> sleepers_;
  std::array<entry, 3> tasks_;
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
      enter_second_job();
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
  EXPECT_TRUE((holds<one_job<true, false>>(
      20'000, {"parked", "announced", "dropped a request", "seized", "dealt", "stayed eager", "stopped being eager"})));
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
  EXPECT_TRUE((fails_with<one_job<true, false>>(verdict::deadlock, {"alert_owners", operation::fence})));
}

TEST(SleepMutant, ARelaxedLookAtTheSearchersLosesAWakeUp) {
  EXPECT_TRUE((fails_with<one_job<true, false>>(verdict::deadlock, {"any", operation::load})));
}

TEST(SleepMutant, AConfinedSleeperNeedsTheFenceToo) {
  EXPECT_TRUE(fails_with<two_jobs>(verdict::deadlock, {"alert_owners", operation::fence}));
}

}  // namespace
}  // namespace model
