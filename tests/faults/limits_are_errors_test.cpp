// Refuses each allocation, stack mapping and thread start of each scenario in turn. Either the result is right or an
// exception arrives; the scheduler works afterwards; nothing leaks.
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <new>
#include <optional>
#include <spdag/spdag.hpp>
#include <string>
#include <system_error>
#include <thread>

#include "faults/resource.hpp"
#include "faults/scenarios.hpp"
#include "faults/watchdog.hpp"
#include "support/counted.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace faults {
namespace {

constexpr int visit_count = 8;

/// Counts the visits of one run of a scenario.
class visit_log {
 public:
  /// With `lingers`, some visits last long enough for thieves to come.
  explicit visit_log(bool lingers) : lingers_(lingers) {}

  void run(const scenario& subject, spdag::scheduler& scheduler, bool is_submitted) {
    const auto job = [&] {
      try {
        subject.run(visit_count, visit_);
      } catch (...) {
        is_spoilt_ = std::uncaught_exceptions() != 0;
        throw;
      }
    };
    is_submitted ? scheduler.submit(job).get() : scheduler.run(job);
  }

  bool is_right(bool returned) const {
    for (const std::atomic<int>& each : visits_) {
      if (each > 1 || (returned && each == 0)) return false;
    }
    return !is_spoilt_;
  }

 private:
  bool lingers_;
  bool is_spoilt_ = false;  // Whether an exception has left the thread with a wrong count of those in flight.
  std::array<std::atomic<int>, visit_count> visits_{};
  support::indexed_task visit_ = [this](int i) {
    ++visits_.at(static_cast<std::size_t>(i));
    if (lingers_ && i % 4 == 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
  };
};

/// One run under a fault and one after it, on a scheduler that is made under the fault too. Returns what went wrong, or
/// null.
const char* trial(const scenario& subject, unsigned workers, resource& scarce, fault planned, bool is_submitted) {
  visit_log during(workers > 1);
  visit_log after(false);
  std::optional<spdag::scheduler> scheduler;
  const char* problem = nullptr;
  bool returned = false;
  scarce.arm(planned);
  try {
    scheduler.emplace(workers);
    during.run(subject, *scheduler, is_submitted);
    returned = true;
  } catch (const std::bad_alloc&) {
    if (&scarce == &thread_starts) problem = "a refused thread was reported as a lack of memory";
  } catch (const std::system_error&) {
    if (&scarce == &stack_mappings) problem = "a refused stack was reported as a system_error";
  } catch (...) {
    problem = "the exception does not say what ran out";
  }
  scarce.disarm();
  if (!scheduler) scheduler.emplace(workers);
  after.run(subject, *scheduler, is_submitted);
  scheduler.reset();
  if (!returned && !scarce.has_struck()) return "it threw although nothing was refused";
  if (!during.is_right(returned)) return "the result is wrong";
  return after.is_right(true) ? problem : "the result is wrong after the fault";
}

/// Makes what the process keeps for life: the topologies, the timers' state, and enough worker records for any trial.
void warm_up() {
  {
    const spdag::scheduler with_flat_topology(1);
  }
  {
    const spdag::scheduler outer(12), inner(12);
  }
  static const bool done = spdag::scheduler(12).run([] {
    spdag::cancellation unused;
    const spdag::deadline limit(unused, std::chrono::hours(1));
    spdag::after(std::chrono::hours(1)).cancel();
    spdag::promise<int> never;
    return !never.get_future().wait_for(std::chrono::microseconds(100));
  });
  ASSERT_TRUE(done);
}

class sweep {
 public:
  sweep(const scenario& subject, resource& scarce, bool is_submitted = false)
      : subject_(subject), scarce_(scarce), is_submitted_(is_submitted) {}

  void run() {
    warm_up();
    for (const bool lasting : {false, true}) {
      for (const unsigned workers : {1U, 3U}) {
        for (fault planned{0, lasting}; strikes(workers, planned);) ++planned.first;
        if (testing::Test::HasFailure()) return;
      }
    }
    EXPECT_TRUE(blocks_come_back()) << live_blocks - blocks_before_ << " blocks leaked";
    EXPECT_GT(strikes_, 0) << "the scenario asked for nothing that could be refused";
  }

 private:
  /// False once the scenario makes too few requests to meet the fault, and on failure.
  bool strikes(unsigned workers, fault planned) {
    const std::string name =
        (testing::Message() << subject_ << " on " << workers << " workers, " << planned).GetString();
    watchdog_.begin(name);
    tracking = true;
    const char* problem = trial(subject_, workers, scarce_, planned, is_submitted_);
    tracking = false;
    EXPECT_STREQ(problem, nullptr) << name;
    EXPECT_EQ(support::counted::live(), counted_before_) << "a callable leaked: " << name;
    EXPECT_EQ(live_stacks, stacks_before_) << "a stack leaked: " << name;
    // The next trial can be refused the timer's thread only if that has ended.
    if (subject_.needs_timer) {
      EXPECT_TRUE(blocks_come_back()) << "memory leaked: " << name;
    }
    if (!scarce_.has_struck() || testing::Test::HasFailure()) return false;
    ++strikes_;
    return true;
  }

  /// The timer's thread holds a block, and stays a little after its last use.
  bool blocks_come_back() const {
    return support::eventually([this] {
      if (live_blocks == blocks_before_) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      return false;
    });
  }

  const scenario& subject_;
  resource& scarce_;
  bool is_submitted_;
  long strikes_ = 0;
  long blocks_before_ = live_blocks;
  long stacks_before_ = live_stacks;
  long counted_before_ = support::counted::live();
  watchdog watchdog_;
};

constexpr const char* no_new_hooks = "ThreadSanitizer's operator new cannot be replaced";
constexpr const char* no_system_hooks = "the sanitizer has its own mmap and pthread_create";

class limits_are_errors : public testing::TestWithParam<scenario> {};

INSTANTIATE_TEST_SUITE_P(each, limits_are_errors, testing::ValuesIn(scenarios()), testing::PrintToStringParamName());

TEST_P(limits_are_errors, when_memory_runs_out) {
  if (!hooks_new) GTEST_SKIP() << no_new_hooks;
  sweep(GetParam(), allocations).run();
}

TEST_P(limits_are_errors, when_stacks_run_out) {
  if (support::sanitized) GTEST_SKIP() << no_system_hooks;
  sweep(GetParam(), stack_mappings).run();
}

TEST_P(limits_are_errors, when_stacks_run_out_in_a_submitted_job) {
  if (support::sanitized) GTEST_SKIP() << no_system_hooks;
  sweep(GetParam(), stack_mappings, true).run();
}

TEST_P(limits_are_errors, when_threads_cannot_start) {
  if (support::sanitized) GTEST_SKIP() << no_system_hooks;
  sweep(GetParam(), thread_starts).run();
}

}  // namespace
}  // namespace faults
