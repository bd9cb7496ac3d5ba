#include <pthread.h>
#include <ucontext.h>

#include <atomic>
#include <cfenv>
#include <memory>
#include <vector>

#include "platform/sanitizer.hpp"
#include "support/errors.hpp"
#include "support/nesting.hpp"
#include "support/small_stack.hpp"
#include "support/waiting.hpp"

namespace {

[[gnu::noinline]] bool is_on_thread_stack() {
  pthread_attr_t attributes;
  void* bottom = nullptr;
  std::size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &bottom, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - reinterpret_cast<std::uintptr_t>(bottom) < size;
}

/// Does what an interpreter does: keeps a stack of calls for each thread, and checks the stack pointer.
[[gnu::noinline]] void interpret(const std::function<void()>& body) {
  static thread_local const void* innermost = nullptr;
  const void* const own = __builtin_frame_address(0);
  const void* const outer = std::exchange(innermost, own);
  EXPECT_TRUE(is_on_thread_stack());
  EXPECT_TRUE(outer == nullptr || std::less<>()(own, outer));
  const spdag::detail::scope_guard leave([&] { EXPECT_EQ(std::exchange(innermost, outer), own); });
  body();
}

void call_back(const std::function<void()>& body) {
  spdag::on_thread_stack([&] { interpret(body); });
}

int leaves(const support::task_runner& run_tasks, int depth) {
  if (depth == 0) return std::this_thread::yield(), 1;
  std::atomic<int> sum{0};
  run_tasks(3, [&](int) { call_back([&] { sum += leaves(run_tasks, depth - 1); }); });
  return sum;
}

void through_strands(int count, const support::indexed_task& task) {
  spdag::work_first::run([&](spdag::work_first::strand& root) {
    spdag::work_first::frame children(root);
    for (int i = 0; i < count; ++i) children.spawn([&task, i](spdag::work_first::strand&) { task(i); });
  });
}

/// Calls `body` on a stack of spdag's, with one worker too.
void on_a_fiber(const std::function<void()>& body) {
  spdag::submit([&] {
    EXPECT_FALSE(is_on_thread_stack());
    body();
  }).get();
}

SPDAG_SUITE_AT(on_thread_stack, (std::array{1U, 3U}));

SPDAG_TEST(on_thread_stack, nests_last_in_first_out_inside_each_construct) {
  support::for_each_construct([](const support::task_runner& run_tasks) {
    EXPECT_EQ(leaves(run_tasks, 3), 27);
    on_a_fiber([&] { EXPECT_EQ(leaves(run_tasks, 3), 27); });
  });
  EXPECT_EQ(leaves(through_strands, 4), 81);
}

SPDAG_TEST(on_thread_stack, lets_the_tasks_inside_wait_for_one_another) {
  spdag::event first, second;
  const auto waits = [&] {
    first.wait();
    call_back([] {});
    second.set();
  };
  const auto sets = [&] {
    call_back([&] { first.set(); });
    second.wait();
  };
  on_a_fiber([&] { call_back([&] { support::both(waits, sets); }); });
}

SPDAG_TEST(on_thread_stack, passes_on_a_result_an_exception_and_the_rounding_mode) {
  on_a_fiber([] {
    EXPECT_EQ(*spdag::on_thread_stack([owned = std::make_unique<int>(4)]() mutable { return std::move(owned); }), 4);
    EXPECT_EQ(support::failure_of([] { spdag::on_thread_stack([] { throw support::failure{1}; }); }), 1);
    std::fesetround(FE_UPWARD);
    call_back([] { EXPECT_EQ(std::fegetround(), FE_UPWARD); });
  });
}

SPDAG_TEST(on_thread_stack, works_inside_another_scheduler) {
  spdag::scheduler other(2);
  on_a_fiber([&] { call_back([&] { other.run([] { EXPECT_EQ(leaves(support::through::finish, 3), 27); }); }); });
}

TEST(on_thread_stack_that_is_small, serves_until_it_is_used_up_and_then_throws) {
  support::on_a_small_stack([] {
    int depth = 0;
    const std::function<void()> recurse = [&] {
      ++depth;
      call_back(recurse);
    };
    EXPECT_TRUE(support::throws_naming<std::bad_alloc>("on_thread_stack", recurse));
    EXPECT_GT(depth, 5);
    EXPECT_EQ(leaves(support::through::fork_join, 2), 9);
  });
}

#ifdef __GLIBC__  // musl has no makecontext.
TEST(on_thread_stack_that_the_program_has_left, is_a_usage_error) {
  if (spdag::detail::sanitizer::checks_addresses() || spdag::detail::sanitizer::checks_threads())
    GTEST_SKIP() << "a sanitizer would have to be told of the switch";
  EXPECT_EQ(leaves(support::through::fork_join, 2), 9);
  std::vector<char> room(std::size_t{256} << 10);
  ucontext_t back, own;
  ASSERT_EQ(getcontext(&own), 0);
  own.uc_stack = {room.data(), 0, room.size()};
  own.uc_link = &back;
  static bool has_run;
  const auto body = [] {
    EXPECT_TRUE(support::throws_naming<spdag::usage_error>("switched away", [] { call_back([] {}); }));
    has_run = true;
  };
  makecontext(&own, +body, 0);
  ASSERT_EQ(swapcontext(&back, &own), 0);
  EXPECT_TRUE(has_run);
}
#endif

}  // namespace
