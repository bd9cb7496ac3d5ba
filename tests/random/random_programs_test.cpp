// Random programs give their serial result. GoogleTest's --gtest_shuffle with --gtest_repeat tries further seeds, and
// --gtest_random_seed brings a batch of them back.
#include <algorithm>
#include <set>
#include <thread>
#include <vector>

#include "random/parallel_run.hpp"
#include "random/program.hpp"
#include "random/serial_run.hpp"
#include "support/fixture.hpp"
#include "support/scale.hpp"

namespace random_programs {
namespace {

constexpr unsigned batch = support::scaled(300);

program program_of(unsigned seed, unsigned features) {
  return {seed, std::array{5U, 30U, 200U, 1500U}[seed % 4], features};
}

void check(spdag::scheduler& scheduler, unsigned seed, unsigned features) {
  SCOPED_TRACE(testing::Message() << "seed " << seed);
  const program subject = program_of(seed, features);
  const outcome expected = run_serially(subject.root());
  parallel_run run(subject, scheduler);
  try {
    EXPECT_EQ(run().digest(), expected.result.digest()) << subject.root();
    EXPECT_TRUE(expected.failures.empty()) << "a failure was lost in " << subject.root();
  } catch (const support::failure& caught) {
    EXPECT_TRUE(expected.may_throw(caught.id)) << "the failure of step " << caught.id << " left " << subject.root();
  }
  const auto [fewest, most] = std::minmax_element(run.starts().begin(), run.starts().end());
  EXPECT_EQ(*most, 1) << "step " << most - run.starts().begin() << " ran again";
  EXPECT_TRUE(*fewest == 1 || (features & failures) != 0) << "step " << fewest - run.starts().begin() << " did not run";
}

/// Checks every `stride`-th program of the batch, from number `first`.
void check_batch(spdag::scheduler& scheduler, unsigned features, unsigned first = 0, unsigned stride = 1) {
  const int shuffle_seed = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  for (unsigned i = first; i < batch && !testing::Test::HasFailure(); i += stride) {
    check(scheduler, static_cast<unsigned>(shuffle_seed) * batch + i, features);
  }
}

SPDAG_SUITE(random_program);

TEST_P(random_program, gives_its_serial_result) { check_batch(scheduler(), constructs); }

TEST_P(random_program, gives_its_serial_result_with_delays) { check_batch(scheduler(), constructs | delays, 0, 3); }

TEST_P(random_program, fails_and_recovers_as_it_does_serially) { check_batch(scheduler(), constructs | failures); }

TEST_P(random_program, is_undisturbed_by_other_callers_on_workers_that_sleep_at_once) {
  spdag::options options;
  options.workers = workers();
  options.spin = {};
  spdag::scheduler shared(options);
  std::vector<std::thread> callers;
  for (unsigned i = 0; i < 3; ++i)
    callers.emplace_back([&, i] { check_batch(shared, constructs | failures | delays, i, 3); });
  for (std::thread& caller : callers) caller.join();
}

void collect_kinds(const step& self, std::set<kind>& seen) {
  seen.insert(self.what());
  for (const step& child : self.children) collect_kinds(child, seen);
}

TEST(random_batch, has_every_kind_of_step_and_programs_that_fail_and_that_return) {
  std::set<kind> seen;
  unsigned failing = 0;
  for (unsigned seed = 0; seed < batch; ++seed) {
    const program subject = program_of(seed, constructs | failures | delays);
    collect_kinds(subject.root(), seen);
    failing += run_serially(subject.root()).failures.empty() ? 0U : 1U;
  }
  EXPECT_EQ(seen.size(), kinds.size());
  EXPECT_GT(failing, batch / 10);
  EXPECT_LT(failing, batch - batch / 10);
}

}  // namespace
}  // namespace random_programs
