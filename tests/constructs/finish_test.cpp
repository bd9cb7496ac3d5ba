#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "support/constructs.hpp"
#include "support/errors.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using support::counted;
using support::failure;
using support::failure_of;

static_assert(std::is_object_v<decltype(spdag::async)>);
static_assert(std::is_base_of_v<std::logic_error, spdag::usage_error>);

SPDAG_SUITE(finish);

SPDAG_TEST(finish, returns_the_bodys_result_as_a_value) {
  EXPECT_EQ(*spdag::finish([owned = std::make_unique<int>(4)]() mutable { return std::move(owned); }), 4);
  std::string text = "kept";
  const auto reference = [&]() -> std::string& { return text; };
  static_assert(std::is_same_v<decltype(spdag::finish(reference)), std::string>);
  EXPECT_EQ(spdag::finish(reference), "kept");
  EXPECT_EQ(text, "kept");
}

SPDAG_TEST(finish, runs_each_async_of_a_flat_loop_once) {
  for (const int count : {0, 1, 2, 1000, support::scaled(100'000)}) {
    std::vector<int> runs(static_cast<std::size_t>(count));
    spdag::finish([&] {
      for (int& own : runs) spdag::async([&own] { ++own; });
    });
    EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), count);
  }
}

void fan_out(int depth, int width, std::atomic<int>& leaves) {
  if (depth == 0) ++leaves;
  for (int i = 0; depth > 0 && i < width; ++i) spdag::async([=, &leaves] { fan_out(depth - 1, width, leaves); });
}

SPDAG_TEST(finish, waits_for_the_asyncs_of_asyncs) {
  std::atomic<int> leaves{0};
  spdag::finish([&] { fan_out(14, 2, leaves); });
  EXPECT_EQ(leaves.exchange(0), 1 << 14);
  spdag::finish([&] { fan_out(2, 200, leaves); });
  EXPECT_EQ(leaves, 200 * 200);
}

SPDAG_TEST(finish, an_async_belongs_to_the_innermost_finish) {
  std::atomic<int> outer{0};
  spdag::finish([&] {
    for (int i = 0; i < 100; ++i) {
      spdag::async([&] {
        std::atomic<int> inner{0};
        fan_out(2, 2, outer);
        spdag::finish([&] { fan_out(5, 2, inner); });
        EXPECT_EQ(inner, 32);
        fan_out(2, 2, outer);
      });
    }
  });
  EXPECT_EQ(outer, 800);
}

SPDAG_TEST(finish, the_outer_finish_is_current_again_after_an_inner_one_fails) {
  bool ran = false;
  spdag::finish([&] {
    EXPECT_EQ(failure_of([] { spdag::finish([] { spdag::async([] { throw failure{1}; }); }); }), 1);
    EXPECT_EQ(failure_of([] { spdag::finish([] { throw failure{2}; }); }), 2);
    spdag::async([&] { ran = true; });
  });
  EXPECT_TRUE(ran);
}

SPDAG_TEST(finish, an_async_outlives_a_fork_join_that_fails) {
  bool ran = false;
  const auto branch = [&] {
    spdag::async([&] { ran = true; });
    throw failure{1};
  };
  spdag::finish([&] { EXPECT_EQ(failure_of([&] { spdag::fork_join(branch, [] {}); }), 1); });
  EXPECT_TRUE(ran);
}

SPDAG_TEST(finish, a_branch_may_leave_any_number_of_asyncs_behind) {
  std::atomic<int> leaves{0};
  const auto many = [&] { fan_out(1, 20'000, leaves); };
  spdag::finish([&] { spdag::fork_join(many, many, many); });
  EXPECT_EQ(leaves, 60'000);
}

SPDAG_TEST(finish, a_failing_async_destroys_the_bodys_result) {
  const auto body = [] {
    spdag::async([] { throw failure{1}; });
    return counted();
  };
  EXPECT_EQ(failure_of([&] { spdag::finish(body); }), 1);
}

SPDAG_TEST(finish, a_failing_body_destroys_its_asyncs) {
  std::atomic<int> started{0};
  const auto body = [&] {
    for (int i = 0; i < 10; ++i) spdag::async([&, held = counted()] { ++started; });
    throw failure{1};
  };
  EXPECT_EQ(failure_of([&] { spdag::finish(body); }), 1);
  EXPECT_EQ(counted::live(), 0);
  if (test.workers() == 1) {
    EXPECT_EQ(started, 0);
  }
}

SPDAG_SUITE(async);

SPDAG_TEST(async, copies_a_named_callable_at_the_call) {
  struct add {
    void operator()() const { total += static_cast<int>(text.size()); }
    std::atomic<int>& total;
    std::string text;
  };
  std::atomic<int> total{0};
  spdag::finish([&] {
    add task{total, ""};
    for (int i = 0; i < 100; ++i) {
      task.text += 'x';
      spdag::async(task);
    }
  });
  EXPECT_EQ(total, 5050);
}

SPDAG_TEST(async, moves_a_temporary_callable) {
  const long before = counted::copies();
  std::atomic<int> total{0};
  spdag::finish([&] {
    for (int i = 0; i < 1000; ++i) {
      spdag::async([&, held = counted()] { ++total; });
      spdag::async([&, owned = std::make_unique<int>(1)]() mutable { total += *std::exchange(owned, nullptr); });
    }
  });
  EXPECT_EQ(total, 2000);
  EXPECT_EQ(counted::copies(), before);
}

std::atomic<int> plain_calls{0};
void plain_task() { ++plain_calls; }

SPDAG_TEST(async, takes_functions_and_is_never_taken_for_std_async) {
  using spdag::async;
  plain_calls = 0;
  spdag::finish([] {
    async(plain_task);
    async(&plain_task);
    async(std::function<void()>(plain_task));
  });
  EXPECT_EQ(plain_calls, 3);
}

template <std::size_t Size, std::size_t Alignment>
void async_with_payload(unsigned char fill, std::atomic<int>& intact) {
  struct alignas(Alignment) payload {
    std::array<unsigned char, Size> bytes;
  } own{};
  own.bytes.fill(fill);
  spdag::async([own, fill, &intact] {
    const volatile auto address = reinterpret_cast<std::uintptr_t>(&own);
    const auto same = static_cast<std::size_t>(std::count(own.bytes.begin(), own.bytes.end(), fill));
    if (address % Alignment == 0 && same == Size) ++intact;
  });
}

SPDAG_TEST(async, keeps_callables_of_mixed_sizes_and_alignments_intact) {
  std::atomic<int> intact{0};
  spdag::finish([&] {
    for (unsigned char i = 0; i < 200; ++i) {
      async_with_payload<1, 1>(i, intact);
      async_with_payload<16, 16>(i, intact);
      async_with_payload<32, 32>(i, intact);
      async_with_payload<41, 8>(i, intact);
      async_with_payload<100, 64>(i, intact);
      async_with_payload<500, 8>(i, intact);
      async_with_payload<9000, 512>(i, intact);
    }
  });
  EXPECT_EQ(intact, 7 * 200);
}

SPDAG_TEST(async, a_callable_that_throws_when_copied_leaves_the_finish_sound) {
  struct brittle {
    brittle() = default;
    brittle(const brittle& /*other*/) { throw failure{1}; }
    void operator()() const { ADD_FAILURE() << "a callable that was never built ran"; }
  };
  std::atomic<int> leaves{0};
  spdag::finish([&] {
    const brittle task;
    fan_out(1, 10, leaves);
    EXPECT_EQ(failure_of([&] { spdag::async(task); }), 1);
    fan_out(1, 10, leaves);
  });
  EXPECT_EQ(leaves, 20);
}

SPDAG_TEST(async, a_callable_may_fork_while_it_is_copied_and_destroyed) {
  struct busy {
    explicit busy(std::atomic<long>& sum) : total(sum) {}
    busy(const busy& other) : total(other.total) { EXPECT_EQ(support::fib(6), 8); }
    ~busy() { EXPECT_EQ(support::fib(5), 5); }
    void operator()() const { ++total; }
    std::atomic<long>& total;
  };
  std::atomic<long> total{0};
  spdag::finish([&] {
    for (int i = 0; i < 500; ++i) spdag::async(busy(total));
  });
  EXPECT_EQ(total, 500);
}

void async_that_must_not_run() {
  spdag::async([held = counted()] { ADD_FAILURE() << "an async with no finish ran"; });
}

SPDAG_TEST(async, without_a_finish_is_a_usage_error) {
  EXPECT_TRUE(support::throws_naming<spdag::usage_error>("finish", async_that_must_not_run));
  spdag::finish([] {});
  EXPECT_THROW(async_that_must_not_run(), spdag::usage_error);
}

SPDAG_TEST(async, finds_no_finish_through_run_or_from_another_thread) {
  spdag::scheduler other(1);
  bool ran = false;
  spdag::finish([&] {
    EXPECT_THROW(test.scheduler().run(async_that_must_not_run), spdag::usage_error);
    EXPECT_THROW(other.run(async_that_must_not_run), spdag::usage_error);
    std::thread([] { EXPECT_THROW(async_that_must_not_run(), spdag::usage_error); }).join();
    spdag::async([&] { ran = true; });
  });
  EXPECT_TRUE(ran);
}

/// The constructs that an async looks through to find its finish.
std::vector<support::construct> transparent_constructs() {
  std::vector<support::construct> found;
  for (const support::construct& each : support::constructs) {
    if (each.run_tasks != support::through::finish && each.run_tasks != support::through::dag) found.push_back(each);
  }
  return found;
}

SPDAG_TEST(async, finds_its_finish_through_forks_loops_and_pools) {
  for (const support::construct& between : transparent_constructs()) {
    std::atomic<int> leaves{0};
    spdag::finish([&] { between.run_tasks(2000, [&](int) { fan_out(2, 2, leaves); }); });
    EXPECT_EQ(leaves, 8000) << between.name;
  }
}

SPDAG_TEST(async, fails_its_finish_and_not_the_construct_between) {
  for (const support::construct& between : transparent_constructs()) {
    const auto body = [&] {
      EXPECT_EQ(failure_of([&] { between.run_tasks(4, [](int) { spdag::async([] { throw failure{1}; }); }); }), -1)
          << between.name;
    };
    EXPECT_EQ(failure_of([&] { spdag::finish(body); }), 1) << between.name;
  }
}

SPDAG_TEST(async, takes_no_other_construct_for_a_finish) {
  for (const support::construct& around : support::constructs) {
    if (around.run_tasks == support::through::finish) continue;
    EXPECT_THROW(around.run_tasks(4, [](int) { async_that_must_not_run(); }), spdag::usage_error) << around.name;
  }
}

}  // namespace
