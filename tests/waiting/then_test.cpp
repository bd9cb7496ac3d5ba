// future::then.
#include <chrono>
#include <memory>
#include <string>
#include <thread>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using namespace std::chrono_literals;
using support::counted;
using support::failure;
using support::failure_of;
using support::ready_future;
using support::then_int;
using support::then_unwrap;

int must_be_skipped(int /*value*/) {
  ADD_FAILURE() << "a continuation ran without a value";
  return 0;
}

int current_workers(int /*value*/) { return static_cast<int>(spdag::worker_count()); }

SPDAG_SUITE_AT(then, (std::array{1U, 3U}));

SPDAG_TEST(then, passes_an_rvalue_and_goes_to_and_from_void) {
  int seen = 0;
  spdag::future<std::string> last =
      ready_future(2)
          .then([factor = std::make_unique<int>(3)](int&& n) { return std::make_unique<int>(n * *factor); })
          .then([&](std::unique_ptr<int> owned) { seen = *owned; })
          .then([&] { return std::to_string(seen); });
  EXPECT_EQ(last.get(), "6");
}

SPDAG_TEST(then, consumes_its_input) {
  spdag::future<int> input = ready_future(1);
  spdag::future<int> output = std::move(input).then(std::function<int(int)>(current_workers));
  // NOLINTNEXTLINE(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  EXPECT_TRUE(support::throws_code(std::future_errc::no_state, [&] { input.ready(); }));
  output.get();
}

SPDAG_TEST(then, waits_for_its_input_and_runs_even_if_its_future_is_dropped) {
  spdag::promise<int> source;
  spdag::event ran;
  then_int(source.get_future(), [&](int n) {
    ran.set();
    return n;
  });
  EXPECT_TRUE(support::stays_false([&] { return ran.is_set(); }));
  source.set_value(1);
  EXPECT_TRUE(support::eventually([&] { return ran.is_set(); }));
}

SPDAG_TEST(then, a_failure_skips_and_destroys_every_later_callable) {
  const auto skipped = [held = counted()](int n) { return must_be_skipped(n); };
  EXPECT_EQ(failure_of([&] { then_int(then_int(support::failed_future(1), skipped), skipped).get(); }), 1);
  const auto thrower = [](int) -> int { throw failure{2}; };
  EXPECT_EQ(failure_of([&] { then_int(then_int(ready_future(0), thrower), skipped).get(); }), 2);
  spdag::future<int> broken = then_int(spdag::promise<int>().get_future(), skipped);
  EXPECT_TRUE(support::throws_code(std::future_errc::broken_promise, [&] { broken.get(); }));
}

SPDAG_TEST(then, unwraps_a_returned_future) {
  spdag::promise<int> inner;
  spdag::future<int> outer = then_unwrap(ready_future(0), [&](int) { return inner.get_future(); });
  EXPECT_FALSE(outer.wait_for(2ms));
  inner.set_value(8);
  EXPECT_EQ(outer.get(), 8);

  bool ran = false;
  spdag::future<void> nothing = ready_future(0).then([&](int) { return support::submit_void([&] { ran = true; }); });
  nothing.get();
  EXPECT_TRUE(ran);
}

SPDAG_TEST(then, reports_a_returned_future_that_fails_or_is_empty) {
  EXPECT_EQ(failure_of([] { then_unwrap(ready_future(4), support::failed_future).get(); }), 4);
  spdag::future<int> hollow = then_unwrap(ready_future(0), [](int) { return spdag::future<int>(); });
  EXPECT_TRUE(support::throws_code(std::future_errc::no_state, [&] { hollow.get(); }));
}

SPDAG_TEST(then, runs_on_the_scheduler_that_was_current_at_then) {
  spdag::scheduler other(5);
  spdag::promise<int> source;
  spdag::future<int> count = then_int(source.get_future(), current_workers);
  support::run_in(other, [&] { source.set_value(0); });
  EXPECT_EQ(count.get(), static_cast<int>(test.workers()));
}

TEST(then_after_its_scheduler, runs_on_the_default_one) {
  const unsigned usual = spdag::default_scheduler().workers();
  spdag::promise<int> source;
  spdag::future<int> count;
  {
    spdag::scheduler gone(usual + 1);
    support::run_in(gone, [&] { count = then_int(source.get_future(), current_workers); });
  }
  const spdag::scheduler successor(usual + 2);
  source.set_value(0);
  EXPECT_EQ(count.get(), static_cast<int>(usual));
}

TEST(then_after_its_scheduler, runs_even_if_the_set_races_with_the_destructor) {
  for (int round = 0; round < support::scaled(100); ++round) {
    spdag::promise<int> source;
    spdag::future<int> result;
    std::thread setter;
    {
      spdag::scheduler going(1);
      support::run_in(going, [&] { result = then_int(source.get_future(), [](int n) { return n + 1; }); });
      setter = std::thread([&] { source.set_value(round); });
      support::fib(round % 14);
    }
    EXPECT_EQ(result.get(), round + 1);
    setter.join();
  }
}

SPDAG_TEST(then, is_outside_the_callers_cancellation) {
  spdag::cancellation source;
  source.request();
  spdag::future<int> result;
  EXPECT_TRUE(support::run_cancellable(
      source, [&] { result = then_int(ready_future(10), [](int n) { return static_cast<int>(support::fib(n)); }); }));
  EXPECT_EQ(result.get(), 55);
}

SPDAG_TEST(then, cancelling_it_cancels_a_promise_or_a_job_before_it) {
  spdag::promise<int> never_set;
  spdag::future<int> last = then_int(then_int(never_set.get_future(), must_be_skipped), must_be_skipped);
  last.cancel();
  EXPECT_THROW(last.get(), spdag::cancelled);

  spdag::event started;
  const auto endless = [&, held = counted()] {
    started.set();
    support::endless_loop();
    return 0;
  };
  last = then_int(support::submit_int(endless), must_be_skipped);
  started.wait();
  last.cancel();
  EXPECT_THROW(last.get(), spdag::cancelled);
}

SPDAG_TEST(then, cancelling_it_stops_its_own_callable) {
  spdag::event started;
  spdag::future<int> result = then_int(ready_future(0), [&](int n) {
    started.set();
    support::endless_loop();
    return n;
  });
  started.wait();
  result.cancel();
  EXPECT_THROW(result.get(), spdag::cancelled);
}

SPDAG_TEST(then, cancelling_it_reaches_a_future_that_is_returned_earlier_or_later) {
  for (const bool cancel_first : {false, true}) {
    spdag::promise<int> never_set;
    spdag::event started;
    spdag::event may_return;
    spdag::future<int> result = then_unwrap(ready_future(0), [&](int) {
      started.set();
      may_return.wait();
      return never_set.get_future();
    });
    started.wait();
    if (cancel_first) result.cancel();
    may_return.set();
    if (!cancel_first) {
      EXPECT_FALSE(result.wait_for(2ms));
      result.cancel();
    }
    EXPECT_THROW(result.get(), spdag::cancelled);
  }
}

}  // namespace
