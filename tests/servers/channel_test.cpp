#include <atomic>
#include <cstdint>
#include <memory>
#include <sstream>
#include <thread>
#include <vector>

#include "support/errors.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;

SPDAG_SUITE(channels);

TEST(channel, is_bounded_keeps_its_order_and_drains_after_closing) {
  spdag::channel<std::unique_ptr<int>> values(2);
  EXPECT_TRUE(values.try_push(std::make_unique<int>(1)));
  EXPECT_TRUE(values.push(std::make_unique<int>(2)));
  auto kept = std::make_unique<int>(3);
  const auto offer = [&]() -> std::unique_ptr<int>&& { return std::move(kept); };
  EXPECT_FALSE(values.try_push(offer()));
  EXPECT_EQ(*values.try_pop().value_or(nullptr), 1);
  values.close();
  EXPECT_FALSE(values.push(offer()));
  EXPECT_FALSE(values.try_push(offer()));
  EXPECT_TRUE(kept);
  EXPECT_EQ(*values.pop().value_or(nullptr), 2);
  EXPECT_FALSE(values.pop());
  EXPECT_FALSE(values.try_pop());
}

TEST(channel, names_a_bad_capacity_and_pays_nothing_for_a_huge_one) {
  EXPECT_TRUE(support::throws_naming<std::invalid_argument>("capacity", [] { spdag::channel<int>(0U); }));
  EXPECT_TRUE(support::throws_naming<std::invalid_argument>("-3", [] { spdag::channel<int>(-3); }));
  const long before = support::counted::live();
  {
    spdag::channel<support::counted> values(SIZE_MAX);
    const support::counted original;
    for (int i = 0; i < 1000; ++i) EXPECT_TRUE(values.try_push(original));
    EXPECT_EQ(support::counted::live(), before + 1001);
  }
  EXPECT_EQ(support::counted::live(), before);
}

void exchange_among_tasks_and_threads(int capacity) {
  constexpr std::size_t senders = 4;
  constexpr int each = support::scaled(1000);
  spdag::channel<std::pair<std::size_t, int>> values(capacity);
  std::atomic<long> total{0};
  const auto send = [&](std::size_t sender) {
    for (int n = 1; n <= each; ++n) EXPECT_TRUE(values.push({sender, n}));
  };
  const auto receive = [&] {
    std::array<int, senders> last{};
    while (const auto value = values.pop()) {
      EXPECT_LT(std::exchange(last.at(value->first), value->second), value->second);
      total += value->second;
    }
  };
  std::thread plain_sender(send, 0), plain_receiver(receive);
  const auto send_all = [&] {
    support::through::finish(senders - 1, [&](int i) { send(static_cast<std::size_t>(i) + 1); });
    spdag::blocking([&] { plain_sender.join(); });
    values.close();
  };
  support::both([&] { support::through::finish(3, [&](int) { receive(); }); }, send_all);
  plain_receiver.join();
  EXPECT_EQ(total, long{senders} * each * (each + 1) / 2);
}

SPDAG_TEST(channels, carry_each_value_once_and_in_its_senders_order) {
  for (const int capacity : {1, 3, 500}) exchange_among_tasks_and_threads(capacity);
}

TEST(channel, works_with_64_workers_and_inside_an_isolate) {
  spdag::scheduler(64).run([] { support::run_isolated([] { exchange_among_tasks_and_threads(2); }); });
}

SPDAG_TEST(channels, end_every_wait_when_closed) {
  spdag::channel<int> empty(1), full(1);
  full.push(0);
  const auto wait = [&](int i) { EXPECT_FALSE(i % 2 == 0 ? empty.pop().has_value() : full.push(i)); };
  support::both([&] { support::through::finish(20, wait); },
                [&] { spdag::sleep_for(2ms), empty.close(), full.close(); });
  EXPECT_EQ(full.pop(), 0);
}

SPDAG_TEST(channels, lose_no_wake_to_a_waiter_that_is_cancelled) {
  for (int round = 0; round < support::scaled(200); ++round) {
    spdag::channel<int> values(1);
    spdag::cancellation stop;
    const auto pass_on = [&] { values.push(values.pop().value_or(0)); };
    auto doomed = spdag::submit([&] { return support::run_cancellable(stop, pass_on); });
    auto patient = spdag::submit([&] { return values.pop(); });
    spdag::yield();
    support::compute_for(round * 100ns);
    if (round % 2 == 0) stop.request();
    values.push(7);
    stop.request();
    EXPECT_EQ(patient.get(), 7);
    doomed.get();
  }
}

SPDAG_TEST(channels, leave_the_value_of_a_cancelled_push_alone) {
  spdag::channel<std::unique_ptr<int>> full(1);
  full.push(nullptr);
  spdag::cancellation stop;
  auto kept = std::make_unique<int>(1);
  support::both([&] { EXPECT_FALSE(support::run_cancellable(stop, [&] { full.push(std::move(kept)); })); },
                [&] { stop.request(); });
  EXPECT_TRUE(kept);
}

TEST(channel, does_not_leave_a_value_to_a_waiter_whose_thread_cannot_resume_it) {
  spdag::scheduler(1).run([] {
    spdag::channel<int> values(1);
    const auto exchange_inside = [&] { support::both([&] { EXPECT_EQ(values.pop(), 1); }, [&] { values.push(1); }); };
    const auto block_the_thread = [&] {
      std::thread other([&] { EXPECT_EQ(values.pop(), 2); });
      std::this_thread::sleep_for(2ms);
      values.push(2);
      other.join();
    };
    support::both([&] { EXPECT_EQ(values.pop(), 3); },
                  [&] { support::run_isolated(exchange_inside), block_the_thread(), values.push(3); });
  });
}

/// It has no move constructor, and its copy calls a hook.
struct copied_with_hook {
  copied_with_hook(int its_number, const std::function<void()>& its_hook) : number(its_number), hook(&its_hook) {}
  copied_with_hook(const copied_with_hook& other) : number(other.number), hook(other.hook) { (*hook)(); }
  copied_with_hook& operator=(const copied_with_hook&) = delete;

  int number;
  const std::function<void()>* hook;
  support::counted held;
};

void exchange_with_hook(int count, const std::function<void()>& hook) {
  spdag::channel<copied_with_hook> values(2);
  std::atomic<int> total{0};
  support::through::finish(4, [&](int party) {
    const auto receive = [&] {
      if (const auto value = values.pop()) total += value->number;
    };
    for (int n = 1; n <= count; ++n) {
      while (support::failure_of([&] { party % 2 == 0 ? receive() : void(values.push({n, hook})); }) != -1) {
      }
    }
  });
  EXPECT_EQ(total, count * (count + 1));
  EXPECT_FALSE(values.try_pop());
}

SPDAG_TEST(channels, are_left_as_they_were_by_a_move_that_throws) {
  std::atomic<int> moves{0};
  exchange_with_hook(100, [&] {
    if (++moves % 3 == 0) throw support::failure{1};
  });
}

SPDAG_TEST(channels, carry_values_whose_copy_waits) {
  exchange_with_hook(2, [] { spdag::sleep_for(50us); });
}

SPDAG_TEST(channels, may_be_destroyed_as_soon_as_a_wait_returns) {
  for (int round = 0; round < support::scaled(500); ++round) {
    auto owned = std::make_unique<spdag::channel<int>>(1);
    spdag::channel<int>& values = *owned;
    support::both([&] { EXPECT_EQ(values.pop().has_value(), round % 2 == 0), owned.reset(); },
                  [&] { round % 2 == 0 ? void(values.push(1)) : values.close(); });
  }
}

TEST(channel, shows_its_waits_in_a_trace) {
  spdag::channel<int> values(1);
  const auto exchange = [&] { support::both([&] { values.pop(); }, [&] { values.push(1); }); };
  std::ostringstream trace;
  spdag::scheduler(1).run([&] { spdag::record(exchange).write_trace(trace); });
  EXPECT_NE(trace.str().find("\"wait\""), std::string::npos);
}

}  // namespace
