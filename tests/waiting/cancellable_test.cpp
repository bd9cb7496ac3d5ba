// cancellation, cancellable and cancellation_requested. Guarantee 8 covers what they do to each construct.
#include <pthread.h>

#include <atomic>
#include <csignal>
#include <memory>
#include <thread>
#include <type_traits>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/workloads.hpp"

namespace {

using spdag::cancellation;
using spdag::cancellation_requested;
using support::endless_loop;
using support::failure;
using support::run_cancellable;

static_assert(!std::is_move_constructible_v<cancellation> && !std::is_move_assignable_v<cancellation>);
static_assert(std::is_base_of_v<std::exception, spdag::cancelled>);

SPDAG_SUITE_AT(cancellable, (std::array{1U, 3U}));

SPDAG_TEST(cancellable, always_calls_its_callable_and_is_true_if_nothing_noticed) {
  cancellation source;
  source.request();
  int calls = 0;
  EXPECT_TRUE(spdag::cancellable(source, [&, step = std::make_unique<int>(1)]() mutable { calls += *step; }));
  EXPECT_EQ(calls, 1);
}

SPDAG_TEST(cancellable, is_false_once_a_poll_has_seen_the_request_which_lasts) {
  cancellation source;
  EXPECT_TRUE(run_cancellable(source, [] { EXPECT_FALSE(cancellation_requested()); }));
  source.request();
  source.request();
  for (int use = 0; use < 2; ++use) {
    EXPECT_FALSE(run_cancellable(source, [] { EXPECT_TRUE(cancellation_requested()); }));
    EXPECT_FALSE(cancellation_requested());
  }
}

SPDAG_TEST(cancellable, is_false_even_if_the_exception_is_swallowed) {
  cancellation source;
  source.request();
  EXPECT_FALSE(run_cancellable(source, [] { EXPECT_THROW(endless_loop(), spdag::cancelled); }));
}

SPDAG_TEST(cancellable, lets_other_exceptions_through) {
  cancellation source;
  source.request();
  const auto fail_after_a_poll = [] {
    if (cancellation_requested()) throw failure{1};
  };
  EXPECT_EQ(support::failure_of([&] { run_cancellable(source, fail_after_a_poll); }), 1);

  spdag::promise<void> unrelated;
  spdag::future<void> result = unrelated.get_future();
  result.cancel();
  EXPECT_THROW(run_cancellable(source, [&] { result.get(); }), spdag::cancelled);
}

SPDAG_TEST(cancellable, an_inner_request_leaves_the_outer_scope_running) {
  const cancellation outer;
  cancellation inner;
  inner.request();
  EXPECT_TRUE(run_cancellable(outer, [&] {
    EXPECT_FALSE(run_cancellable(inner, endless_loop));
    EXPECT_EQ(support::fib(10), 55);
  }));
}

SPDAG_TEST(cancellable, an_outer_request_passes_through_the_inner_scope) {
  cancellation outer;
  const cancellation inner;
  outer.request();
  EXPECT_FALSE(run_cancellable(outer, [&] {
    EXPECT_TRUE(run_cancellable(inner, [] { EXPECT_TRUE(cancellation_requested()); }));
    run_cancellable(inner, endless_loop);
    ADD_FAILURE() << "the inner scope took the outer one's exception";
  }));
}

SPDAG_TEST(cancellable, one_request_stops_every_scope_that_shares_it) {
  cancellation source;
  spdag::scheduler other(2);
  support::rendezvous all_inside(3);
  const auto scope = [&] {
    EXPECT_FALSE(run_cancellable(source, [&] {
      all_inside.arrive();
      endless_loop();
    }));
  };
  std::thread plain(scope);
  spdag::future<void> elsewhere = support::submit_to(other, scope);
  spdag::future<void> here = support::submit_void(scope);
  EXPECT_TRUE(all_inside.wait());
  source.request();
  plain.join();
  elsewhere.get();
  here.get();
}

SPDAG_TEST(cancellable, isolate_and_run_inherit_it) {
  cancellation source;
  source.request();
  spdag::scheduler other(2);
  EXPECT_FALSE(run_cancellable(source, [] { support::run_isolated(endless_loop); }));
  EXPECT_FALSE(run_cancellable(source, [&] { support::run_in(test.scheduler(), endless_loop); }));
  EXPECT_FALSE(run_cancellable(source, [&] { support::run_in(other, endless_loop); }));
}

SPDAG_TEST(cancellable, submit_does_not_inherit_it) {
  cancellation source;
  source.request();
  const auto unaffected = [] {
    EXPECT_FALSE(cancellation_requested());
    EXPECT_EQ(support::fib(10), 55);
  };
  EXPECT_TRUE(run_cancellable(source, [&] {
    support::submit_void(unaffected).get();
    spdag::dag::submit([&](spdag::dag::vertex&) { unaffected(); }).get();
  }));
}

SPDAG_TEST(cancellable, hides_the_enclosing_finish) {
  const cancellation source;
  spdag::finish([&] { EXPECT_THROW(run_cancellable(source, [] { spdag::async([] {}); }), spdag::usage_error); });
}

std::atomic<cancellation*> signalled_source{nullptr};

SPDAG_TEST(cancellable, can_be_requested_by_a_signal_handler_that_interrupts_a_worker) {
  struct sigaction handler{};
  struct sigaction before{};
  handler.sa_handler = [](int) { signalled_source.load()->request(); };
  ASSERT_EQ(sigaction(SIGUSR1, &handler, &before), 0);
  for (int round = 0; round < 10; ++round) {
    cancellation source;
    signalled_source = &source;
    std::thread sender;
    EXPECT_FALSE(run_cancellable(source, [&] {
      sender = std::thread([target = pthread_self()] { EXPECT_EQ(pthread_kill(target, SIGUSR1), 0); });
      endless_loop();
    }));
    sender.join();
  }
  signalled_source = nullptr;
  EXPECT_EQ(sigaction(SIGUSR1, &before, nullptr), 0);
}

TEST(cancellation_requested, is_false_outside_any_task) { EXPECT_FALSE(cancellation_requested()); }

}  // namespace
