// when_all.
#include <chrono>
#include <memory>
#include <vector>

#include "support/fixture.hpp"
#include "support/futures.hpp"
#include "support/scale.hpp"

namespace {

using namespace std::chrono_literals;
using support::failure;
using support::futures_of;

TEST(when_all, of_nothing_is_ready) {
  spdag::future<std::vector<int>> values = spdag::when_all(std::vector<spdag::future<int>>());
  ASSERT_TRUE(values.ready());
  EXPECT_TRUE(values.get().empty());
  const spdag::future<void> nothing = spdag::when_all(std::vector<spdag::future<void>>());
  EXPECT_TRUE(nothing.ready());
}

TEST(when_all, keeps_the_order_of_its_inputs_and_moves_their_values) {
  std::vector<spdag::promise<std::unique_ptr<int>>> sources(3);
  sources[1].set_value(std::make_unique<int>(1));
  auto all = spdag::when_all(futures_of(sources));
  sources[2].set_value(std::make_unique<int>(2));
  EXPECT_FALSE(all.ready());
  sources[0].set_value(std::make_unique<int>(0));
  const std::vector<std::unique_ptr<int>> values = all.get();
  ASSERT_EQ(values.size(), 3U);
  for (unsigned i = 0; i < 3; ++i) EXPECT_EQ(*values[i], static_cast<int>(i));
}

TEST(when_all, waits_for_all_and_reports_the_first_failure_in_order) {
  std::vector<spdag::promise<void>> sources(4);
  spdag::future<void> all = spdag::when_all(futures_of(sources));
  sources[2].set_exception(std::make_exception_ptr(failure{2}));
  sources[1].set_exception(std::make_exception_ptr(failure{1}));
  sources[0].set_value();
  EXPECT_FALSE(all.ready());
  sources[3].set_exception(std::make_exception_ptr(failure{3}));
  EXPECT_EQ(support::failure_of([&] { all.get(); }), 1);
}

TEST(when_all, reports_a_cancelled_input_and_leaves_the_others_alone) {
  std::vector<spdag::promise<int>> sources(2);
  std::vector<spdag::future<int>> inputs = futures_of(sources);
  inputs[1].cancel();
  auto all = spdag::when_all(std::move(inputs));
  EXPECT_FALSE(all.ready());
  sources[0].set_value(0);
  EXPECT_THROW(all.get(), spdag::cancelled);
}

SPDAG_SUITE_AT(when_all_jobs, (std::array{1U, 3U}));

SPDAG_TEST(when_all_jobs, gathers_many_that_end_while_it_is_set_up) {
  std::vector<spdag::future<int>> jobs;
  std::vector<int> expected;
  for (int i = 0; i < support::scaled(3000); ++i) {
    jobs.push_back(support::submit_int([i] { return i; }));
    expected.push_back(i);
  }
  EXPECT_EQ(spdag::when_all(std::move(jobs)).get(), expected);
}

SPDAG_TEST(when_all_jobs, cancelling_it_cancels_every_input_and_still_waits_for_them) {
  spdag::promise<void> never_set;
  spdag::event started;
  spdag::event released;
  std::vector<spdag::future<void>> inputs;
  inputs.push_back(support::submit_void([&, held = support::counted()] {
    started.set();
    released.wait();
  }));
  started.wait();
  inputs.push_back(never_set.get_future());
  inputs.push_back(support::submit_void(support::endless_loop));
  spdag::future<void> all = spdag::when_all(std::move(inputs));
  all.cancel();
  EXPECT_FALSE(all.wait_for(2ms));
  released.set();
  EXPECT_THROW(all.get(), spdag::cancelled);
}

}  // namespace
