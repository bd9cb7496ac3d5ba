#include <atomic>
#include <cfenv>
#include <memory>
#include <sstream>
#include <thread>

#include "support/errors.hpp"
#include "support/nesting.hpp"
#include "support/own_process.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;

SPDAG_SUITE(blocking_calls);

spdag::options with_blocking_threads(unsigned workers, unsigned limit) {
  spdag::options settings{workers};
  settings.max_blocking_threads = limit;
  return settings;
}

std::thread::id thread_of_blocking() { return spdag::blocking(std::this_thread::get_id); }

SPDAG_TEST(blocking_calls, give_results_and_exceptions_as_other_constructs_do) {
  EXPECT_NE(thread_of_blocking(), std::this_thread::get_id());
  EXPECT_EQ(*spdag::blocking([owned = std::make_unique<int>(3)]() mutable { return std::move(owned); }), 3);
  int number = 1;
  static_assert(std::is_same_v<decltype(spdag::blocking(std::declval<int& (&)()>())), int>);
  EXPECT_EQ(&spdag::blocking([&] { return std::ref(number); }).get(), &number);
  EXPECT_EQ(support::failure_of([] { spdag::blocking([] { throw support::failure{4}; }); }), 4);
  std::fesetround(FE_UPWARD);
  EXPECT_EQ(spdag::blocking([] { return std::fegetround(); }), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

SPDAG_TEST(blocking_calls, free_the_worker_even_in_an_isolate) {
  support::rendezvous all(16);
  support::run_isolated(
      [&] { support::through::finish(16, [&](int) { EXPECT_TRUE(spdag::blocking([&] { return all.meet(); })); }); });
}

SPDAG_TEST(blocking_calls, are_not_interrupted_by_cancelling) {
  spdag::cancellation stop;
  const auto cancel_and_go_on = [&] { return stop.request(), spdag::sleep_for(1ms), 5; };
  EXPECT_TRUE(support::run_cancellable(stop, [&] { EXPECT_EQ(spdag::blocking(cancel_and_go_on), 5); }));
}

TEST(blocking, stays_on_a_plain_thread) { EXPECT_EQ(thread_of_blocking(), std::this_thread::get_id()); }

TEST(blocking, keeps_to_its_limit_and_piles_up_no_stacks) {
  EXPECT_TRUE(support::throws_naming<std::invalid_argument>(
      "max_blocking_threads", [] { const spdag::scheduler refused(with_blocking_threads(1, 0)); }));
  for (const unsigned workers : {1U, 64U}) {
    spdag::scheduler scheduler(with_blocking_threads(workers, 3));
    support::rendezvous first_three(3);
    std::atomic<int> running{0};
    const auto call = [&] {
      EXPECT_LE(++running, 3);
      EXPECT_TRUE(first_three.meet());
      std::this_thread::sleep_for(20us);
      --running;
    };
    scheduler.run([&] { support::through::finish(1000, [&](int) { spdag::blocking(call); }); });
    if (workers == 1) {
      EXPECT_LT(scheduler.stats().fibers_created, 500U);
    }
  }
}

int nest_blocking(spdag::scheduler& scheduler, int depth) {
  if (depth == 0) return spdag::blocking([] { return 1; });
  std::atomic<int> leaves{0};
  const auto descend = [&](int) { leaves += spdag::blocking([&] { return nest_blocking(scheduler, depth - 1); }); };
  scheduler.run([&] { support::through::finish(3, descend); });
  return leaves;
}

TEST(blocking, nests_through_constructs_at_its_limit) {
  for (const unsigned workers : support::worker_counts) {
    spdag::scheduler scheduler(with_blocking_threads(workers, 1));
    EXPECT_EQ(nest_blocking(scheduler, 3), 27);
  }
}

TEST(blocking, reuses_a_thread_and_ends_it_when_idle) {
  static std::atomic<int> living{0}, started{0};
  struct mark {
    mark() noexcept { ++living, ++started; }
    ~mark() { --living; }
  };
  spdag::scheduler(1).run([] {
    for (int i = 0; i < 100; ++i) spdag::blocking([] { static thread_local const mark own; });
  });
  EXPECT_LT(started, 50);
  EXPECT_TRUE(support::eventually([] { return living == 0; }));
}

TEST(blocking, shows_as_a_wait_in_a_trace) {
  // With one worker the second branch starts only once the first is waiting.
  support::rendezvous pair(2);
  const auto call = [&] {
    support::both([&] { spdag::blocking([&] { return pair.meet(); }); }, [&] { pair.arrive(); });
  };
  std::ostringstream trace;
  spdag::scheduler(1).run([&] { spdag::record(call).write_trace(trace); });
  EXPECT_NE(trace.str().find("\"wait\""), std::string::npos);
}

TEST(blocking, survives_fork_and_exit_with_a_call_in_flight) {
  if (support::sanitized) GTEST_SKIP() << "a sanitizer does not follow threads into the child of a fork()";
  support::in_own_process([] {
    spdag::configure_default_scheduler(with_blocking_threads(2, 2));
    static spdag::event has_begun;
    auto endless = spdag::submit([] { spdag::blocking([] { has_begun.set(), std::this_thread::sleep_for(1h); }); });
    has_begun.wait();
    spdag::isolate(thread_of_blocking);  // Leaves an idle thread, which the child lacks.
    const pid_t child = fork();
    if (child == 0) {
      alarm(support::child_seconds);
      support::rendezvous pair(2);
      support::through::finish(2, [&](int) { spdag::blocking([&] { pair.meet() ? void() : _exit(1); }); });
      _exit(0);
    }
    EXPECT_EQ(support::outcome_of(child), 0);
  });
}

}  // namespace
