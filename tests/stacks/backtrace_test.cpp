// backtrace() leads from a task, through each change of stack, to the code that its thread called spdag from.
#if __has_include(<execinfo.h>)  // musl has none.
#include <execinfo.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "support/nesting.hpp"
#include "support/small_stack.hpp"
#include "support/waiting.hpp"

namespace {

class traced_call {
 public:
  [[gnu::noinline]] void run(const std::function<void()>& body) {
    site_ = __builtin_return_address(0);
    body();
    EXPECT_GT(checks_, 0);
  }

  /// Other threads have no such caller, but must be able to unwind all the same.
  void check() {
    std::vector<void*> frames(20'000);
    frames.resize(static_cast<std::size_t>(backtrace(frames.data(), static_cast<int>(frames.size()))));
    if (std::this_thread::get_id() != thread_) return;
    ++checks_;
    EXPECT_EQ(std::count(frames.begin(), frames.end(), site_), 1) << "in " << frames.size() << " frames";
  }

 private:
  const std::thread::id thread_ = std::this_thread::get_id();
  void* site_ = nullptr;
  int checks_ = 0;
};

[[gnu::noinline]] void descend(int levels, const std::function<void()>& bottom) {
  volatile char frame[16 << 10];
  frame[0] = 0;
  levels == 0 ? bottom() : support::both([&] { descend(levels - 1, bottom); }, [] {});
  frame[0] = frame[0];
}

void spawn_tree(spdag::work_first::strand& own, int depth, traced_call& call) {
  spdag::work_first::frame children(own);
  for (int i = 0; depth > 0 && i < 3; ++i) {
    children.spawn([&](spdag::work_first::strand& child) { spawn_tree(child, depth - 1, call); });
    call.check();
  }
  children.sync();
  call.check();
}

SPDAG_SUITE_AT(backtraces, (std::array{1U, 3U}));

TEST(backtrace, reaches_the_caller_of_each_construct) {
  support::for_each_construct([](const support::task_runner& run_tasks) {
    traced_call call;
    call.run([&] { spdag::scheduler(1).run([&] { run_tasks(8, [&](int) { call.check(); }); }); });
  });
}

TEST(backtrace, reaches_a_caller_that_was_short_of_stack) {
  support::on_a_small_stack([] {
    traced_call call;
    call.run([&] { descend(1, [&] { call.check(); }); });
  });
}

SPDAG_TEST(backtraces, pass_through_a_recursion_over_many_stacks) {
  traced_call call;
  call.run([&] { descend(700, [&] { call.check(); }); });
}

TEST(backtrace, reaches_the_caller_from_a_task_that_began_during_a_wait_and_has_waited_itself) {
  traced_call call;
  spdag::event first, second;
  const auto waiter = [&] {
    first.wait();
    descend(3, [&] { second.set(); });
  };
  const auto helper = [&] {
    call.check();
    first.set();
    second.wait();
    call.check();
    spdag::on_thread_stack([&] { call.check(); });
  };
  call.run([&] { spdag::scheduler(1).run([&] { support::both(waiter, helper); }); });
}

SPDAG_TEST(backtraces, lead_from_a_strand_to_the_thread_that_runs_it_now) {
  traced_call call;
  for (int round = 0; round < 4; ++round)
    call.run([&] { spdag::work_first::run([&](spdag::work_first::strand& root) { spawn_tree(root, 6, call); }); });
}

}  // namespace
#endif
