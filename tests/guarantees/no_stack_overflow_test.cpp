// Guarantee 5: recursion through any construct, scope or chain of futures continues on a fresh stack, and a task that
// overflows by itself hits a guard page.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/constructs.hpp"
#include "support/errors.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/own_process.hpp"
#include "support/scale.hpp"
#include "support/small_stack.hpp"

namespace {

using spdag::dag::vertex;
using support::failure;

constexpr int levels = support::sanitized ? 20'000 : 1'000'000;

/// Recurses through `subject`, by its first and its second task in turn, and calls `bottom` there. Returns the depth.
int descend(const support::construct& subject, int left, const std::function<void()>& bottom) {
  if (left == 0) {
    bottom();
    return 0;
  }
  int below = 0;
  const auto task = [&](int i) {
    if (i == left % 2) below = descend(subject, left - 1, bottom);
  };
  subject.run_tasks(2, std::cref(task));
  return below + 1;
}

/// A level of nested pools takes some 5 KiB, so pools go a tenth as deep as the other constructs.
int levels_through(const support::construct& subject) {
  return std::string_view(subject.name).rfind("execute_tasks", 0) == 0 ? levels / 10 : levels;
}

SPDAG_CONSTRUCT_SUITE(no_stack_overflow_alone, std::array{1U});

SPDAG_TEST(no_stack_overflow_alone, at_full_depth) {
  const support::construct& subject = test.GetParam().subject;
  EXPECT_EQ(descend(subject, levels_through(subject), [] {}), levels_through(subject));
}

SPDAG_CONSTRUCT_SUITE(no_stack_overflow, (std::array{1U, 3U}));

SPDAG_TEST(no_stack_overflow, in_recursions_side_by_side) {
  const support::construct& subject = test.GetParam().subject;
  const int depth = levels_through(subject) / 50;
  test.run_tasks(3, [&](int) { EXPECT_EQ(descend(subject, depth, [] {}), depth); });
}

SPDAG_TEST(no_stack_overflow, and_an_exception_climbs_back_over_every_stack) {
  EXPECT_EQ(support::failure_of([&] { descend(test.GetParam().subject, levels / 100, [] { throw failure{1}; }); }), 1);
}

SPDAG_SUITE_AT(no_stack_overflow_in, std::array{2U});

SPDAG_TEST(no_stack_overflow_in, a_million_nested_runs) {
  const std::function<int(int)> nest = [&](int left) {
    return left == 0 ? 0 : 1 + test.scheduler().run([&] { return nest(left - 1); });
  };
  EXPECT_EQ(nest(levels), levels);
}

void relay(int left, int& hops) {
  if (left == 0) return;
  ++hops;
  spdag::async([left, &hops] { relay(left - 1, hops); });
}

SPDAG_TEST(no_stack_overflow_in, a_million_asyncs_that_each_start_the_next) {
  int hops = 0;
  spdag::finish([&] { relay(levels, hops); });
  EXPECT_EQ(hops, levels);
}

/// Nests chains in their first vertices, so that all the `then`s wait at once and end one after another.
void nest_chains(vertex& self, int left, bool fail, int& thens) {
  if (left == 0 && fail) throw failure{1};
  if (left == 0) return;
  self.chain([left, fail, &thens](vertex& v) { nest_chains(v, left - 1, fail, thens); },
             [&thens, held = support::counted()](vertex&) { ++thens; });
}

SPDAG_TEST(no_stack_overflow_in, a_million_nested_chains) {
  int thens = 0;
  spdag::dag::run([&](vertex& root) { nest_chains(root, levels, false, thens); });
  EXPECT_EQ(thens, levels);
}

SPDAG_TEST(no_stack_overflow_in, a_million_nested_chains_that_fail) {
  int thens = 0;
  const auto root = [&](vertex& v) { nest_chains(v, levels, true, thens); };
  EXPECT_EQ(support::failure_of([&] { spdag::dag::run(root); }), 1);
  EXPECT_EQ(thens, 0);
}

void comb(vertex& self, int left, bool leftwards, std::atomic<int>& teeth) {
  if (left == 0) return;
  const auto rest = [left, leftwards, &teeth](vertex& v) { comb(v, left - 1, leftwards, teeth); };
  const auto tooth = [&teeth](vertex&) { ++teeth; };
  leftwards ? self.spawn(rest, tooth) : self.spawn(tooth, rest);
}

SPDAG_TEST(no_stack_overflow_in, a_million_nested_spawns) {
  for (const bool leftwards : {true, false}) {
    std::atomic<int> teeth{0};
    spdag::dag::run([&](vertex& root) { comb(root, levels, leftwards, teeth); },
                    spdag::dag::incounter_policy::dynamic(1));
    EXPECT_EQ(teeth, levels);
  }
}

constexpr int chain_length = support::scaled(20'000);

using call_wrapper = std::function<void(const std::function<void()>&)>;

int depth_reached_through(const call_wrapper& wrap, int depth) {
  int reached = 0;
  const std::function<void()> go_down = [&] {
    if (++reached < depth) wrap(go_down);
  };
  support::on_a_small_stack([&] { wrap(go_down); });
  return reached;
}

TEST(no_stack_overflow_in_a_small_thread, through_isolate) {
  EXPECT_EQ(depth_reached_through(support::run_isolated, chain_length), chain_length);
}

TEST(no_stack_overflow_in_a_small_thread, through_cancellable) {
  const spdag::cancellation source;
  const auto wrap = [&](const std::function<void()>& body) { EXPECT_TRUE(support::run_cancellable(source, body)); };
  EXPECT_EQ(depth_reached_through(wrap, chain_length), chain_length);
}

TEST(no_stack_overflow_in_a_small_thread, through_run) {
  spdag::scheduler pool(2);
  const auto wrap = [&](const std::function<void()>& body) { support::run_in(pool, body); };
  EXPECT_EQ(depth_reached_through(wrap, chain_length), chain_length);
}

TEST(no_stack_overflow_in_a_small_thread, through_submit_and_get) {
  const auto wrap = [](const std::function<void()>& body) { support::submit_void(body).get(); };
  EXPECT_EQ(depth_reached_through(wrap, chain_length / 10), chain_length / 10);
}

TEST(no_stack_overflow_in_a_small_thread, through_every_construct_in_turn) {
  std::size_t turn = 0;
  const auto wrap = [&](const std::function<void()>& body) {
    support::constructs[turn++ % support::constructs.size()].run_tasks(2, [&](int i) {
      if (i == 0) body();
    });
  };
  EXPECT_EQ(depth_reached_through(wrap, chain_length / 10), chain_length / 10);
}

spdag::future<int> chain_of_increments(spdag::future<int> last) {
  for (int i = 0; i < chain_length; ++i) last = support::then_int(std::move(last), [](int n) { return n + 1; });
  return last;
}

TEST(no_stack_overflow_in_a_small_thread, in_a_chain_of_then_that_succeeds_fails_or_is_cancelled) {
  support::on_a_small_stack([] {
    std::vector<spdag::promise<int>> sources(3);
    std::vector<spdag::future<int>> chains = support::futures_of(sources);
    for (spdag::future<int>& each : chains) each = chain_of_increments(std::move(each));
    sources[0].set_value(0);
    EXPECT_EQ(chains[0].get(), chain_length);
    sources[1].set_exception(std::make_exception_ptr(support::failure{1}));
    EXPECT_EQ(support::failure_of([&] { chains[1].get(); }), 1);
    chains[2].cancel();
    EXPECT_THROW(chains[2].get(), spdag::cancelled);
  });
}

TEST(no_stack_overflow_in_a_small_thread, in_a_chain_of_unwrapped_futures_that_succeeds_or_is_cancelled) {
  for (const bool cancel : {false, true}) {
    spdag::promise<int> innermost;
    spdag::event at_the_end;
    const std::function<spdag::future<int>(int)> step = [&](int left) {
      if (left > 0) return support::then_unwrap(support::ready_future(left - 1), step);
      spdag::future<int> last = innermost.get_future();
      at_the_end.set();
      return last;
    };
    support::on_a_small_stack([&] {
      spdag::future<int> outermost = step(chain_length);
      at_the_end.wait();
      if (cancel) {
        outermost.cancel();
        EXPECT_THROW(outermost.get(), spdag::cancelled);
      } else {
        innermost.set_value(7);
        EXPECT_EQ(outermost.get(), 7);
      }
    });
  }
}

/// Folds when_all over pairs, with the result so far at `position` in each.
spdag::future<void> nest_when_all(spdag::future<void> so_far, std::size_t position) {
  for (int i = 0; i < chain_length; ++i) {
    std::vector<spdag::future<void>> pair(2);
    pair[position] = std::move(so_far);
    pair[1 - position] = spdag::when_all(std::vector<spdag::future<void>>());
    so_far = spdag::when_all(std::move(pair));
  }
  return so_far;
}

TEST(no_stack_overflow_in_a_small_thread, in_nested_when_all_that_succeeds) {
  support::on_a_small_stack([] {
    spdag::promise<void> source;
    const spdag::future<void> all = nest_when_all(source.get_future(), 1);
    source.set_value();
    EXPECT_TRUE(all.ready());
  });
}

TEST(no_stack_overflow_in_a_small_thread, in_nested_when_all_that_is_cancelled) {
  support::on_a_small_stack([] {
    for (const std::size_t position : {0U, 1U}) {
      spdag::promise<void> source;
      spdag::future<void> all = nest_when_all(source.get_future(), position);
      all.cancel();
      EXPECT_THROW(all.get(), spdag::cancelled);
    }
  });
}

std::atomic<std::uintptr_t> guard_begin{0};
std::atomic<std::uintptr_t> guard_end{0};

/// Finds the pages directly below this stack that the kernel cannot read, and says whether they make a whole guard.
bool find_guard_below(std::uintptr_t address) {
  constexpr std::uintptr_t step = 4096, guard_size = 64 << 10;
  const auto is_readable = [](std::uintptr_t page) {
    return access(reinterpret_cast<const char*>(page), F_OK) == 0 || errno != EFAULT;
  };
  for (guard_end = address / step * step; is_readable(guard_end - step);) guard_end -= step;
  for (guard_begin = guard_end.load(); guard_end - guard_begin < guard_size; guard_begin -= step) {
    if (is_readable(guard_begin - step)) return false;
  }
  return address - guard_end < std::uintptr_t{2} << 20;
}

[[gnu::noinline]] int eat_stack(int frames) {
  std::array<volatile char, 512> block{};
  return frames == 0 ? 0 : eat_stack(frames - 1) + block[0];
}

/// Ends the process, with success if the first fault is in the guard of the task's own stack.
void overflow_into_the_guard() {
  static std::array<char, std::size_t{256} << 10> handler_stack;
  stack_t alternate{};
  alternate.ss_sp = handler_stack.data();
  alternate.ss_size = handler_stack.size();
  ASSERT_EQ(sigaltstack(&alternate, nullptr), 0);
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  action.sa_sigaction = [](int, siginfo_t* fault, void*) {
    const auto address = reinterpret_cast<std::uintptr_t>(fault->si_addr);
    _exit(guard_begin <= address && address < guard_end ? EXIT_SUCCESS : EXIT_FAILURE);
  };
  ASSERT_EQ(sigaction(SIGSEGV, &action, nullptr), 0);
  ASSERT_TRUE(find_guard_below(reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))));
  const int sum = eat_stack(1 << 20);
  ADD_FAILURE() << "half a gibibyte of frames gave " << sum << " and no fault";
}

TEST(no_stack_overflow_from_a_caller, one_with_room_stays_on_its_own_stack) {
  const auto outside = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const auto inside =
      spdag::scheduler(2).run([] { return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)); });
  EXPECT_LT(outside - inside, std::uintptr_t{64} << 10);
}

TEST(no_stack_overflow_goes_unnoticed, a_tasks_own_overflow_hits_a_guard_page) {
  support::in_own_process([] { support::on_a_small_stack([] { support::run_isolated(overflow_into_the_guard); }); });
}

TEST(no_stack_overflow_goes_unnoticed, a_submitted_jobs_own_overflow_hits_a_guard_page) {
  support::in_own_process([] { support::submit_void(overflow_into_the_guard).get(); });
}

}  // namespace
