// Random programs give their serial result. SPDAG_SEED chooses another batch; scripts/soak.sh tries one after another.
#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <iostream>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "random/delays.hpp"
#include "random/parallel_run.hpp"
#include "random/program.hpp"
#include "random/seed.hpp"
#include "random/serial_run.hpp"
#include "support/fixture.hpp"
#include "support/scale.hpp"

namespace random_programs {
namespace {

constexpr unsigned batch = support::scaled(100);

#ifdef SPDAG_SIMULATED
constexpr std::array<unsigned, 3> worker_counts{3, 16, 256};
#else
constexpr auto worker_counts = support::worker_counts;
#endif

program program_of(unsigned seed, unsigned features) {
  return {seed, std::array{5U, 12U, 30U, 200U, 800U}[seed % 5], features};
}

void check(spdag::scheduler& scheduler, unsigned seed, unsigned features) {
  const program subject = program_of(seed, features);
  const serial_run oracle(subject);
  const outcome& expected = oracle.whole();
  parallel_run run(subject, oracle, scheduler);
  seed_delays(seed);
  try {
    EXPECT_EQ(run().digest(), expected.result.digest());
    EXPECT_TRUE(expected.failures.empty()) << "a failure was lost";
  } catch (const support::failure& caught) {
    EXPECT_TRUE(expected.may_throw(caught.id)) << "the failure of step " << caught.id << " came out";
  } catch (const std::exception& error) {
    ADD_FAILURE() << "the program threw " << error.what();
  }
  for (std::size_t i = 0; i < subject.size(); ++i) {
    const int starts = run.starts()[i];
    if (starts == 1 || (starts == 0 && !oracle.must_start(i))) continue;
    ADD_FAILURE() << "step " << i << " started " << starts << " times";
    break;
  }
  EXPECT_FALSE(testing::Test::HasFailure()) << "in or beside program " << seed << ": " << subject.root();
}

/// Shares the batch among `callers` threads, on a new scheduler, and then looks for leaks.
void check_batch(const spdag::options& settings, unsigned features, unsigned callers = 1) {
  const long live_before = support::counted::live();
  const unsigned first_seed = batch_seed() * batch;
  {
    spdag::scheduler scheduler(settings);
    std::vector<std::thread> threads;
    threads.reserve(callers);
    for (unsigned first = 0; first < callers; ++first) {
      threads.emplace_back([&, first] {
        for (unsigned i = first; i < batch && !testing::Test::HasFailure(); i += callers) {
          check(scheduler, first_seed + i, features);
        }
      });
    }
    for (std::thread& each : threads) each.join();
  }
  EXPECT_EQ(support::counted::live(), live_before) << "a callable, result or exception leaked";
}

class random_program : public testing::TestWithParam<unsigned> {
 protected:
  static spdag::options settings() {
    spdag::options made;
    made.workers = GetParam();
    return made;
  }
};

INSTANTIATE_TEST_SUITE_P(workers, random_program, testing::ValuesIn(worker_counts), testing::PrintToStringParamName());

TEST_P(random_program, gives_its_serial_result) { check_batch(settings(), forks); }

TEST_P(random_program, gives_its_serial_result_with_waits) { check_batch(settings(), forks | waits | delays); }

TEST_P(random_program, fails_and_recovers_as_it_does_serially) { check_batch(settings(), forks | waits | failures); }

TEST_P(random_program, is_never_cancelled_silently) { check_batch(settings(), forks | waits | cancels); }

TEST_P(random_program, is_undisturbed_by_other_callers_on_workers_that_sleep_at_once) {
  spdag::options sleepy = settings();
  sleepy.spin = {};
  check_batch(sleepy, everything, 3);
}

// scripts/soak.sh runs this test, and reads what it prints.
TEST(random_batch, gives_its_serial_results_with_random_settings) {
  using std::chrono::microseconds;
  std::mt19937 random(batch_seed());
  spdag::options settings;
  settings.workers = std::array{1U, 2U, 2U, 3U, 4U, 8U}[random() % 6];
#ifdef SPDAG_SIMULATED
  settings.workers = worker_counts.at(random() % worker_counts.size());
#endif
  const microseconds longest = settings.workers <= 2 ? microseconds::max() : microseconds(1000);
  settings.spin = std::array{microseconds(0), microseconds(5), microseconds(50), settings.spin, longest}[random() % 5];
  const unsigned callers = std::array{1U, 1U, 2U, 4U}[random() % 4];
  const unsigned features = random() % 2 == 0 ? everything : forks | static_cast<unsigned>(random() & everything);
  std::cout << "programs " << batch << ", workers " << settings.workers << ", spin " << settings.spin.count()
            << " us, callers " << callers << ", features " << features << '\n'
            << std::flush;
  check_batch(settings, features, callers);
}

void collect_kinds(const step& self, std::set<kind>& seen) {
  seen.insert(self.what());
  for (const step& child : self.children) collect_kinds(child, seen);
}

TEST(random_batch, has_every_kind_of_step_and_programs_that_fail_and_that_return) {
  std::set<kind> seen;
  unsigned failing = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    const program subject = program_of(seed, everything);
    collect_kinds(subject.root(), seen);
    failing += serial_run(subject).whole().failures.empty() ? 0U : 1U;
  }
  EXPECT_EQ(seen.size(), kinds.size());
  EXPECT_GE(failing, 10U);
  EXPECT_LE(failing, 90U);
}

}  // namespace
}  // namespace random_programs
