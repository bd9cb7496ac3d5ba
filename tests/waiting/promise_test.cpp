// promise: one result, from any thread, with the errors of std::promise.
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "support/futures.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using std::future_errc;
using support::failure;
using support::throws_code;

TEST(promise, carries_a_move_only_value_from_another_thread) {
  spdag::promise<std::unique_ptr<int>> source;
  spdag::future<std::unique_ptr<int>> result = source.get_future();
  EXPECT_FALSE(result.ready());
  std::thread setter([owned = std::move(source)]() mutable { owned.set_value(std::make_unique<int>(5)); });
  EXPECT_EQ(*result.get(), 5);
  setter.join();
}

TEST(promise, copies_an_lvalue_and_converts_other_arguments) {
  std::string text = "kept";
  std::vector<spdag::promise<std::string>> sources(3);
  sources[0].set_value(text);
  sources[1].set_value("literal");
  sources[2].set_value({'a', 'b'});
  EXPECT_EQ(sources[0].get_future().get(), "kept");
  EXPECT_EQ(text, "kept");
  EXPECT_EQ(sources[1].get_future().get(), "literal");
  EXPECT_EQ(sources[2].get_future().get(), "ab");
}

TEST(promise, carries_an_exception_but_not_a_null_one) {
  spdag::promise<void> source;
  EXPECT_THROW(source.set_exception(nullptr), spdag::usage_error);
  source.set_exception(std::make_exception_ptr(failure{7}));
  EXPECT_EQ(support::failure_of([&] { source.get_future().get(); }), 7);
}

TEST(promise, gives_one_future_and_takes_one_result) {
  spdag::promise<int> source;
  spdag::future<int> result = source.get_future();
  EXPECT_TRUE(throws_code(future_errc::future_already_retrieved, [&] { source.get_future(); }));
  source.set_value(1);
  EXPECT_TRUE(throws_code(future_errc::promise_already_satisfied, [&] { source.set_value(2); }));
  EXPECT_TRUE(throws_code(future_errc::promise_already_satisfied,
                          [&] { source.set_exception(std::make_exception_ptr(failure{})); }));
  EXPECT_EQ(result.get(), 1);
}

TEST(promise, has_no_state_once_moved_from) {
  spdag::promise<int> source;
  const spdag::promise<int> heir = std::move(source);
  // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  EXPECT_TRUE(throws_code(future_errc::no_state, [&] { source.get_future(); }));
  EXPECT_TRUE(throws_code(future_errc::no_state, [&] { source.set_value(1); }));
  // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
}

TEST(promise, breaks_its_future_if_destroyed_or_assigned_over_unset) {
  EXPECT_TRUE(throws_code(future_errc::broken_promise, [] {
    spdag::future<int> orphan = spdag::promise<int>().get_future();
    orphan.get();
  }));
  spdag::promise<int> source;
  spdag::future<int> replaced = source.get_future();
  source = spdag::promise<int>();
  EXPECT_TRUE(throws_code(future_errc::broken_promise, [&] { replaced.get(); }));
}

TEST(promise, can_be_set_again_after_the_value_failed_to_construct) {
  struct positive {
    explicit positive(int n) : value(n) {
      if (n <= 0) throw failure{1};
    }
    int value;
  };
  spdag::promise<positive> source;
  spdag::future<positive> result = source.get_future();
  EXPECT_EQ(support::failure_of([&] { source.set_value(0); }), 1);
  EXPECT_FALSE(result.ready());
  source.set_value(2);
  EXPECT_EQ(result.get().value, 2);
}

TEST(promise, frees_a_value_that_nobody_takes) {
  const auto value = std::make_shared<int>();
  {
    spdag::promise<std::shared_ptr<int>> source;
    source.get_future();
    source.set_value(value);
  }
  EXPECT_EQ(value.use_count(), 1);
}

TEST(promise, cancel_readies_its_future_and_a_later_set_is_ignored) {
  std::vector<spdag::promise<int>> sources(3);
  std::vector<spdag::future<int>> results = support::futures_of(sources);
  for (spdag::future<int>& each : results) {
    each.cancel();
    EXPECT_TRUE(each.ready());
  }
  sources[0].set_value(1);
  sources[1].set_exception(std::make_exception_ptr(failure{}));
  sources.clear();
  for (spdag::future<int>& each : results) EXPECT_THROW(each.get(), spdag::cancelled);
}

TEST(promise, a_set_that_races_with_cancel_gives_the_value_or_cancelled) {
  std::vector<spdag::promise<int>> sources(support::scaled(5000));
  std::vector<spdag::future<int>> results = support::futures_of(sources);
  support::rendezvous start(2);
  std::thread setter([&] {
    EXPECT_TRUE(start.meet());
    for (spdag::promise<int>& each : sources) each.set_value(9);
  });
  EXPECT_TRUE(start.meet());
  for (spdag::future<int>& each : results) {
    each.cancel();
    try {
      EXPECT_EQ(each.get(), 9);
    } catch (const spdag::cancelled&) {  // The cancel came first.
    }
  }
  setter.join();
}

}  // namespace
