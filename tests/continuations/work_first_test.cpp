#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#include "continuations/front_ends.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/platform.hpp"

namespace continuations {
namespace {

SPDAG_SUITE_AT(strands, any_workers);
SPDAG_SUITE_AT(stolen_strands, with_thieves);

void with_strand(const std::function<void(strand&)>& root) { work_first::run(root); }

/// Returns on another thread. The child calls `then` once it has been stolen from.
void spawn_stolen(work_first::frame& frame, const action& then) {
  const auto steal = std::make_shared<theft>();
  const pid_t before = thread_now();
  frame.spawn([steal, then, held = counted()](strand&) { steal->hold(), then(); });
  EXPECT_NE(thread_now(), before);
  steal->release();
}

SPDAG_TEST(strands, callables_and_results_may_be_move_only) {
  const auto root = [](strand& own) {
    std::unique_ptr<int> result;
    work_first::frame frame(own);
    frame.spawn([&, owned = std::make_unique<int>(3)](strand&) mutable { result = std::move(owned); });
    frame.sync();
    return result;
  };
  EXPECT_EQ(*work_first::run(root), 3);
}

SPDAG_TEST(strands, a_failure_skips_spawns_until_the_sync_and_then_the_frame_works_again) {
  with_strand([&](strand& own) {
    int runs = 0;
    work_first::frame frame(own);
    frame.spawn([](strand&) { throw failure{1}; });
    if (test.workers() == 1) frame.spawn([&](strand&) { ++runs; });
    EXPECT_EQ(failure_of([&] { frame.sync(); }), 1);
    frame.spawn([&](strand&) { runs += 10; });
    frame.sync();
    EXPECT_EQ(runs, 10);
  });
}

SPDAG_TEST(strands, a_callable_that_cannot_be_copied_fails_as_its_child_would) {
  struct uncopyable {
    uncopyable() = default;
    uncopyable(const uncopyable& /*other*/) { throw failure{4}; }
    void operator()(strand& /*child*/) const { ADD_FAILURE(); }
  };
  with_strand([](strand& own) {
    work_first::frame frame(own);
    frame.spawn(uncopyable());
    EXPECT_EQ(failure_of([&] { frame.sync(); }), 4);
  });
}

SPDAG_TEST(strands, a_child_that_waited_can_end_during_a_later_spawn) {
  with_strand([](strand& own) {
    std::array<spdag::event, 6> turns;
    work_first::frame frame(own);
    for (std::size_t i = 1; i < turns.size(); ++i) {
      frame.spawn([&, i](strand&) { turns.at(i - 1).set(), turns.at(i).wait(); });
    }
    turns.back().set();
  });
}

SPDAG_TEST(stolen_strands, a_frame_is_stolen_again_and_again_between_failures) {
  with_strand([](strand& own) {
    std::atomic<int> ended{0};
    work_first::frame frame(own);
    for (int round = 1; round <= 10; ++round) {
      for (int i = 0; i < 3; ++i) spawn_stolen(frame, [&] { ++ended; });
      frame.sync();
      EXPECT_EQ(ended, 3 * round);
      spawn_stolen(frame, [round] { throw failure{round}; });
      EXPECT_EQ(failure_of([&] { frame.sync(); }), round);
    }
  });
}

SPDAG_TEST(stolen_strands, a_frame_left_without_a_sync_waits_and_throws_one_exception) {
  with_strand([](strand& own) {
    for (const int from_child : {-1, 1}) {
      for (const int from_parent : {-1, 2}) {
        bool ended = false;
        theft leaving;
        const auto leave = [&] {
          work_first::frame frame(own);
          const support::on_destruction last_local([&] { leaving.release(); });
          spawn_stolen(frame, [&] {
            leaving.hold();
            ended = true;
            if (from_child > 0) throw failure{from_child};
          });
          if (from_parent > 0) throw failure{from_parent};
        };
        EXPECT_EQ(failure_of(leave), std::max(from_child, from_parent));
        EXPECT_TRUE(ended);
      }
    }
  });
}

SPDAG_TEST(stolen_strands, a_handler_takes_its_exception_to_another_thread) {
  const auto root = [](strand& own) {
    try {
      throw failure{1};
    } catch (const failure&) {
      work_first::frame frame(own);
      spawn_stolen(frame, [] { throw failure{2}; });
      EXPECT_EQ(failure_of([] { throw; }), 1);
      EXPECT_EQ(failure_of([&] { frame.sync(); }), 2);
      frame.spawn([](strand&) { EXPECT_FALSE(std::current_exception()); });
      frame.sync();
      throw;
    }
  };
  EXPECT_EQ(failure_of([&] { with_strand(root); }), 1);
  EXPECT_FALSE(std::current_exception());
}

SPDAG_TEST(stolen_strands, a_cancelled_spawn_waits_for_the_other_children) {
  spdag::cancellation source;
  const auto root = [&](strand& own) {
    bool ended = false;
    work_first::frame frame(own);
    spawn_stolen(frame, [&] { ended = true; });
    source.request();
    EXPECT_THROW(frame.spawn([](strand&) { ADD_FAILURE(); }), spdag::cancelled);
    EXPECT_TRUE(ended);
  };
  EXPECT_FALSE(support::run_cancellable(source, [&] { with_strand(root); }));
}

SPDAG_TEST(stolen_strands, a_callback_from_c_can_spawn) {
  const auto compare = [](const void* left, const void* right, void* own) {
    int key = 0;
    work_first::frame frame(*static_cast<strand*>(own));
    spawn_stolen(frame, [&] { key = *static_cast<const int*>(left); });
    frame.sync();
    return key - *static_cast<const int*>(right);
  };
  std::array values{5, 2, 7, 1, 8, 3, 6, 4};
  with_strand([&](strand& own) { qsort_r(values.data(), values.size(), sizeof(int), compare, &own); });
  EXPECT_EQ(values, (std::array{1, 2, 3, 4, 5, 6, 7, 8}));
}

SPDAG_TEST(strands, a_strand_is_refused_in_another_task_and_inside_another_construct) {
  with_strand([](strand& own) {
    const action misuse = [&] { work_first::frame(own).spawn([](strand&) { ADD_FAILURE(); }); };
    work_first::frame frame(own);
    frame.spawn([&](strand&) { misuse(); });
    EXPECT_THROW(frame.sync(), spdag::usage_error);
    support::for_each_construct([&](const support::task_runner& construct) {
      EXPECT_THROW(construct(2, [&](int) { misuse(); }), spdag::usage_error);
    });
    for (const front_end& inner : front_ends) EXPECT_THROW(inner.fork(nothing, misuse, nothing), spdag::usage_error);
    EXPECT_THROW(support::run_isolated(misuse), spdag::usage_error);
  });
}

/// Returns an address in the middle of the stack that it has used.
[[gnu::noinline]] std::uintptr_t dirty_the_stack() {
  std::array<volatile char, 400'000> bytes;
  for (std::size_t i = 0; i < bytes.size(); i += 1000) bytes[i] = 1;
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - bytes.size() / 2;
}

bool is_resident(std::uintptr_t address) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  unsigned char state = 0;
  EXPECT_EQ(mincore(reinterpret_cast<void*>(address / page * page), 1, &state), 0);
  return (state & 1) != 0;
}

TEST(strand_stacks, give_their_unused_pages_back_at_a_sync_if_asked) {
#ifdef SPDAG_TEST_EMULATED
  GTEST_SKIP() << "an emulator may keep the pages";
#endif
  SPDAG_NEEDS(support::has_linux_back_end());  // Otherwise the system takes them only once it needs them.
  spdag::options settings;
  settings.workers = 2;
  settings.release_stack_pages = true;
  spdag::scheduler thrifty(settings);
  const auto root = [](strand& own) {
    const counted in_use;
    const std::uintptr_t unused = dirty_the_stack();
    EXPECT_TRUE(is_resident(unused));
    work_first::frame frame(own);
    spawn_stolen(frame, [unused] { EXPECT_TRUE(support::eventually([&] { return !is_resident(unused); })); });
    frame.sync();
  };
  support::run_in(thrifty, [&] { with_strand(root); });
}

}  // namespace
}  // namespace continuations
