// isolate as a call. Guarantee 4 covers what it keeps apart.
#include <memory>
#include <string>
#include <thread>
#include <type_traits>

#include "support/errors.hpp"
#include "support/nesting.hpp"
#include "support/workloads.hpp"

namespace {

using support::run_isolated;

SPDAG_SUITE_AT(isolate, (std::array{1U, 3U}));

SPDAG_TEST(isolate, returns_a_decayed_result_or_rethrows) {
  EXPECT_EQ(*spdag::isolate([owned = std::make_unique<int>(4)]() mutable { return std::move(owned); }), 4);
  std::string text = "kept";
  const auto reference = [&]() -> std::string& { return text; };
  static_assert(std::is_same_v<decltype(spdag::isolate(reference)), std::string>);
  EXPECT_EQ(spdag::isolate(reference), "kept");
  EXPECT_EQ(text, "kept");
  EXPECT_EQ(support::failure_of([] { run_isolated([] { throw support::failure{1}; }); }), 1);
}

SPDAG_TEST(isolate, starts_on_the_calling_thread_and_uses_every_worker_of_its_scheduler) {
  const auto caller = std::this_thread::get_id();
  run_isolated([&] {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_EQ(spdag::worker_count(), test.workers());
    run_isolated([] { support::on_every_worker([] {}); });
  });
}

SPDAG_TEST(isolate, hides_the_enclosing_finish) {
  spdag::finish([] { EXPECT_THROW(run_isolated([] { spdag::async([] {}); }), spdag::usage_error); });
}

SPDAG_TEST(isolate, its_tasks_may_wait_for_one_another) {
  spdag::event there;
  spdag::event back;
  int step = 0;
  run_isolated([&] {
    support::both(
        [&] {
          there.wait();
          EXPECT_EQ(++step, 2);
          back.set();
        },
        [&] {
          EXPECT_EQ(++step, 1);
          there.set();
          back.wait();
        });
  });
}

TEST(isolate_from_a_plain_thread, uses_the_default_scheduler) {
  run_isolated([] {
    EXPECT_EQ(spdag::worker_count(), spdag::default_scheduler().workers());
    EXPECT_EQ(support::fib(15), 610);
  });
}

}  // namespace
