// Pipelines: order, the bound on items, waits in sources and stages, failure, and what a recording sees.
#include <atomic>
#include <memory>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "profile/virtual_time.hpp"
#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/waiting.hpp"

namespace {

namespace stage = spdag::stage;

/// A source of the numbers below `count`.
auto numbers_below(int count) {
  return [count, next = 0]() mutable { return next < count ? std::optional<int>(next++) : std::nullopt; };
}

/// Fails the test if more than `most` of its passes exist at once.
class turnstile {
 public:
  explicit turnstile(int most) : most_(most) {}

  std::shared_ptr<void> pass() {
    EXPECT_LE(++inside_, most_);
    return {nullptr, [this](void*) { --inside_; }};
  }

 private:
  const int most_;
  std::atomic<int> inside_{0};
};

void check_mixed_stages(int max_items, int count) {
  using numbered = std::pair<std::unique_ptr<int>, std::shared_ptr<void>>;
  turnstile in_flight(max_items), in_source(1), in_serial(1);
  int produced = 0, seen_in_order = 0;
  std::vector<std::string> out;
  const auto dawdle = [](int n) {
    if (n % 7 == 0) spdag::yield();
    if (n % 5 == 0) spdag::parallel_for(0, 4, [](int) { support::compute_for(std::chrono::microseconds(1)); });
  };
  spdag::pipeline(
      static_cast<std::size_t>(max_items),
      [&]() -> std::optional<numbered> {
        const auto alone = in_source.pass();
        dawdle(produced + 1);
        if (++produced > count) return std::nullopt;
        return numbered(std::make_unique<int>(produced - 1), in_flight.pass());
      },
      stage::parallel([&](numbered&& item) -> numbered&& { return dawdle(*item.first), std::move(item); }),
      stage::ordered([&](numbered item) {
        EXPECT_EQ(*item.first, seen_in_order++);
        return item;
      }),
      stage::parallel([&](numbered item) { return dawdle(*item.first + 2), std::move(item); }),
      stage::serial([&, owned = std::make_unique<int>()](const numbered& item) {
        const auto alone = in_serial.pass();
        dawdle(++*owned);
        return std::pair(std::to_string(*item.first), item.second);
      }),
      stage::ordered([&](const auto& item) { out.push_back(item.first); }));
  EXPECT_EQ(produced, count + 1) << "the source was called after its end";
  ASSERT_EQ(out.size(), static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < out.size(); ++i) ASSERT_EQ(out[i], std::to_string(i));
}

SPDAG_SUITE(pipelines);
SPDAG_SUITE_AT(pipelines_with_thieves, support::plural_worker_counts);

SPDAG_TEST(pipelines, keep_order_exclusion_and_their_bound) {
  for (const int max_items : {1, 2, 5, 1000}) {
    for (const int count : {0, 1, 600}) check_mixed_stages(max_items, count);
  }
}

TEST(pipelines_anywhere, run_on_plain_threads_in_isolates_and_on_many_workers) {
  std::thread([] { check_mixed_stages(4, 200); }).join();
  spdag::submit([] { spdag::isolate([] { check_mixed_stages(4, 200); }); }).get();
  spdag::scheduler(64).run([] { check_mixed_stages(100, 500); });
}

SPDAG_TEST(pipelines, nest_and_let_asyncs_through) {
  std::atomic<int> total{0};
  spdag::finish([&] {
    spdag::pipeline(4, numbers_below(20), stage::parallel([&](int) {
                      spdag::pipeline(3, numbers_below(10),
                                      stage::serial([&](int n) { spdag::async([&total, n] { total += n; }); }));
                    }));
  });
  EXPECT_EQ(total, 20 * 45);
}

TEST(pipelines_anywhere, call_through_invoke) {
  struct point {
    int x;
  };
  bool has_more = true;
  auto add = [total = 0](int n) mutable { return total += n; };
  spdag::pipeline(
      2, [&] { return std::exchange(has_more, false) ? std::optional<point>({7}) : std::nullopt; },
      stage::parallel(&point::x), stage::serial(std::ref(add)), stage::parallel([](int n) { EXPECT_EQ(n, 7); }));
  EXPECT_EQ(add(0), 7);
}

TEST(pipelines_anywhere, refuse_a_bound_of_zero) {
  EXPECT_TRUE(support::throws_naming<std::invalid_argument>(
      "max_items", [] { spdag::pipeline(0, numbers_below(1), stage::parallel([](int) { FAIL(); })); }));
}

SPDAG_TEST(pipelines, hold_no_stack_for_an_item_that_waits_its_turn) {
  constexpr int count = 3000;
  std::vector<const void*> frames(count);
  spdag::event last_has_begun;
  int seen = 0;
  spdag::pipeline(SIZE_MAX, numbers_below(count), stage::parallel([&](int n) {
                    frames[static_cast<std::size_t>(n)] = __builtin_frame_address(0);
                    if (n == 0) last_has_begun.wait();
                    if (n == count - 1) last_has_begun.set();
                    return n;
                  }),
                  stage::ordered([&](int n) { seen += n == seen ? 1 : 0; }));
  EXPECT_EQ(seen, count);
  EXPECT_LT(std::set<const void*>(frames.begin(), frames.end()).size(), 100U);
}

TEST(pipelines_on_one_worker, use_the_same_little_memory_for_every_item_whatever_the_bound) {
  std::vector<const int*> addresses;
  addresses.reserve(1000);
  spdag::scheduler(1).run([&] {
    spdag::pipeline(SIZE_MAX, numbers_below(1000), stage::ordered([&](const int& n) { addresses.push_back(&n); }));
  });
  EXPECT_EQ(std::set<const int*>(addresses.begin(), addresses.end()).size(), 2U);
}

SPDAG_TEST(pipelines_with_thieves, overlap_the_source_and_every_stage) {
  support::rendezvous parallel(2), stages(2);
  spdag::pipeline(2, numbers_below(2), stage::parallel([&](int) { EXPECT_TRUE(parallel.meet()); }));
  spdag::pipeline(2, numbers_below(2), stage::ordered([&](int n) {
                    EXPECT_TRUE(n == 0 || stages.meet());
                    return n;
                  }),
                  stage::ordered([&](int n) { EXPECT_TRUE(n == 1 || stages.meet()); }));
}

/// A source like a client that sends three requests, and then blocks its thread until it has all the answers.
auto bursts_of_three(int count, const std::atomic<int>& answered) {
  return [count, &answered, asked = 0]() mutable -> std::optional<int> {
    if (asked % 3 == 0 && !support::eventually([&] { return answered == asked; })) return std::nullopt;
    return asked < count ? std::optional<int>(asked++) : std::nullopt;
  };
}

SPDAG_TEST(pipelines, finish_their_items_while_the_source_blocks_its_thread) {
  std::atomic<int> answered{0};
  auto ask = bursts_of_three(300, answered);
  const auto think = [](int n) { return support::compute_for(std::chrono::microseconds(n % 3 == 0 ? 30 : 0)), n; };
  spdag::pipeline(4, ask, stage::parallel(think), stage::ordered(think), stage::serial([&](int) { ++answered; }));
  EXPECT_EQ(answered, 300);
}

// Without the isolate, a thread could begin a call of the source while it waits at the stage's join.
SPDAG_TEST(pipelines, finish_isolated_stages_that_fork_while_the_source_blocks_its_thread) {
  std::atomic<int> answered{0};
  auto ask = bursts_of_three(60, answered);
  const auto think = [](int) { support::compute_for(std::chrono::microseconds(20)); };
  spdag::pipeline(4, ask, stage::parallel([&](int) {
                    spdag::isolate([&] { spdag::parallel_for(0, 8, think); });
                    ++answered;
                  }));
  EXPECT_EQ(answered, 60);
}

SPDAG_TEST(pipelines, finish_their_items_while_the_source_waits) {
  spdag::semaphore answers(0);
  int asked = 0;
  const auto ask = [&] {
    for (int owed = asked > 0 && asked % 3 == 0 ? 3 : 0; owed > 0; --owed) answers.acquire();
    return asked < 90 ? std::optional<int>(asked++) : std::nullopt;
  };
  const auto nap = [](int n) { return spdag::sleep_for(std::chrono::microseconds(n % 3 == 0 ? 50 : 0)), n; };
  spdag::pipeline(8, ask, stage::parallel(nap), stage::ordered([&](int) { answers.release(); }));
  EXPECT_EQ(asked, 90);
}

/// An endless pipeline that calls `visit(place, n)` for item n in its source, which is place 0, and its three stages.
template <class Visit>
void run_endlessly(Visit visit) {
  using item = std::pair<int, support::counted>;
  const auto at = [&](int place) {
    return [&visit, place, held = support::counted()](item passing) {
      if (passing.first % 3 == 0) spdag::yield();
      visit(place, passing.first);
      return passing;
    };
  };
  int next = 0;
  spdag::pipeline(
      16, [&] { return std::optional<item>(at(0)({next++, {}})); }, stage::parallel(at(1)), stage::serial(at(2)),
      stage::ordered([last = at(3)](item passing) { last(std::move(passing)); }));
}

SPDAG_TEST(pipelines, stop_at_a_failure_anywhere_and_leave_no_gap_in_an_ordered_stage) {
  for (int round = 0; round < 80; ++round) {
    int written = 0;
    const auto visit = [&](int place, int n) {
      if (place == round % 4 && n == round / 4) throw support::failure{round};
      EXPECT_TRUE(place != 3 || n == written++);
    };
    EXPECT_EQ(support::failure_of([&] { run_endlessly(visit); }), round);
    EXPECT_LE(written, round / 4);
  }
}

SPDAG_TEST(pipelines, stop_when_cancelled_and_say_so) {
  for (int round = 0; round < 40; ++round) {
    spdag::cancellation stop;
    const auto visit = [&](int place, int n) {
      if (place == round % 4 && n == round) stop.request();
    };
    EXPECT_FALSE(spdag::cancellable(stop, [&] { run_endlessly(visit); }));
  }
}

SPDAG_TEST(pipelines, destroy_items_after_a_failure_while_the_source_waits_for_what_they_own) {
  spdag::semaphore buffers(0);
  spdag::event is_starved;
  int taken = 0;
  const auto take_buffer = [&] {
    if (++taken == 4) {
      is_starved.set();
      for (int i = 0; i < 3; ++i) buffers.acquire();
    }
    return std::optional(std::shared_ptr<void>(nullptr, [&](void*) { buffers.release(); }));
  };
  const auto fail = [&](const std::shared_ptr<void>&) {
    is_starved.wait();
    throw support::failure{1};
  };
  EXPECT_EQ(support::failure_of([&] { spdag::pipeline(8, take_buffer, stage::ordered(fail)); }), 1);
}

SPDAG_TEST(pipelines, have_the_work_and_span_of_their_dag) {
  const auto costing = [](int cost) { return [cost](int n) { return support::spend(cost), n; }; };
  const auto measure = [&](auto middle) {
    return support::measure([&] {
      auto numbers = numbers_below(10);
      spdag::pipeline(
          10, [&] { return support::spend(1), numbers(); }, middle, stage::ordered([](int) { support::spend(5); }));
    });
  };
  EXPECT_EQ(measure(stage::parallel(costing(100))), support::work_and_span(11 + 1000 + 50, 1 + 100 + 50));
  EXPECT_EQ(measure(stage::ordered(costing(100))), support::work_and_span(11 + 1000 + 50, 1 + 1000 + 5));
}

SPDAG_TEST(pipelines, show_their_labels_in_traces_and_fail_through_a_recording) {
  const spdag::profile found = spdag::record([] {
    spdag::pipeline(4, numbers_below(10), stage::parallel([](int) {
                      const spdag::label named("squeeze");
                      support::compute_for(std::chrono::microseconds(50));
                    }));
  });
  std::ostringstream trace;
  found.write_trace(trace);
  EXPECT_NE(trace.str().find("squeeze"), std::string::npos);
  const auto visit = [](int place, int n) {
    if (place == 2 && n == 20) throw support::failure{1};
  };
  EXPECT_EQ(support::failure_of([&] { spdag::record([&] { run_endlessly(visit); }); }), 1);
}

}  // namespace
