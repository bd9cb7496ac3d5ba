// Races whose windows are too narrow for real cores to hit. Here any atomic operation may stall its thread.
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <spdag/spdag.hpp>
#include <thread>
#include <vector>

#include "platform/striped_count.hpp"
#include "scheduler/idle_set.hpp"
#include "simulator.hpp"

namespace {

using namespace std::chrono_literals;

void await(const std::atomic<bool>& flag) {
  while (!flag) simulator::work(200ns);
}

TEST(race, a_cancellation_may_be_destroyed_as_soon_as_it_has_had_its_effect) {
  spdag::scheduler pool(1);
  for (int round = 0; round < 1500; ++round) {
    alignas(spdag::cancellation) std::array<char, sizeof(spdag::cancellation)> room{};
    auto* source = ::new (room.data()) spdag::cancellation;
    std::thread canceller([source] { source->request(); });
    pool.run([&] {
      while (spdag::cancellable(*source, [] { spdag::cancellation_requested(); })) {
      }
    });
    source->~cancellation();
    room.fill('P');
    const auto left = room;
    canceller.join();
    ASSERT_EQ(room, left);
  }
}

TEST(race, a_thief_that_arrives_during_a_request_is_cancelled_too) {
  spdag::scheduler pool(2);
  int missed = 0;
  for (int round = 0; round < 1500; ++round) {
    spdag::cancellation source;
    std::atomic<bool> has_forked{false}, is_requested{false};
    std::thread canceller([&] {
      await(has_forked);
      simulator::work(round % 30 * 1us);
      source.request();
      is_requested = true;
    });
    const auto owner = [&] {
      has_forked = true;
      await(is_requested);
    };
    const auto thief = [&] {
      spdag::fork_join([] {}, [] {});
      await(is_requested);
      spdag::fork_join([] {}, [] {});
      ++missed;
    };
    EXPECT_FALSE(pool.run([&] { return spdag::cancellable(source, [&] { spdag::fork_join(owner, thief); }); }));
    canceller.join();
  }
  EXPECT_EQ(missed, 0);
}

TEST(race, a_unit_that_moves_between_stripes_is_never_taken_for_none) {
  using spdag::detail::striped_count;
  constexpr std::size_t first = 0, second = striped_count::threads_per_stripe;
  striped_count count(2 * second);
  count.add(first);
  std::atomic<bool> is_done{false};
  std::thread mover([&] {
    for (std::size_t from = first, to = second; !is_done; std::swap(from, to)) {
      count.add(to);
      count.remove(from);
    }
  });
  int missed_by_any = 0, missed = 0;
  for (int look = 0; look < 100'000; ++look) {
    missed_by_any += count.any() ? 0 : 1;
    missed += count.is_surely_zero() ? 1 : 0;
  }
  is_done = true;
  mover.join();
  EXPECT_GT(missed_by_any, 0) << "the race was never reached";
  EXPECT_EQ(missed, 0);
}

TEST(race, a_silent_owner_is_still_robbed_after_the_caller_of_another_job_has_slept) {
  spdag::options settings;
  settings.workers = 2;
  settings.spin = 5ms;
  spdag::scheduler pool(settings);
  std::atomic<bool> is_busy{false}, may_go_on{false}, has_run{false};
  std::thread occupier([&] {
    pool.run([&] {
      spdag::fork_join([&] { await(has_run); },
                       [&] {
                         is_busy = true;
                         await(may_go_on);
                       });
    });
  });
  await(is_busy);
  spdag::promise<void> unkept;
  const spdag::future<void> never = unkept.get_future();
  simulator::picoseconds freed_at{}, robbed_at{};
  const auto owner = [&] {
    std::thread([&] { pool.run([&] { EXPECT_FALSE(never.wait_for(2 * settings.spin)); }); }).join();
    freed_at = simulator::now();
    may_go_on = true;
    await(has_run);
  };
  pool.run([&] {
    spdag::fork_join(owner, [&] {
      robbed_at = simulator::now();
      has_run = true;
    });
  });
  occupier.join();
  EXPECT_LT(robbed_at - freed_at, settings.spin / 2);
}

TEST(race, an_announcement_ends_though_those_that_it_wakes_go_straight_back_to_sleep) {
  struct job {
    bool is_within(const job* bound) const noexcept { return bound == this; }
  };
  using idle_set = spdag::detail::idle_set<job>;
  const job work;
  idle_set idle(8);
  std::array<idle_set::sleeper, 8> sleepers;
  std::atomic<bool> is_done{false};
  std::atomic<unsigned> wakes{0};
  std::vector<std::thread> threads;
  threads.reserve(sleepers.size());
  for (idle_set::sleeper& each : sleepers) {
    threads.emplace_back([&, self = &each] {
      const auto park = [&] { return !is_done && (self->park(), true); };
      for (; !is_done && wakes < 1000; ++wakes) idle.sleep(*self, &work, false, [] { return false; }, park);
    });
  }
  simulator::work(1ms);
  idle.announce(work);
  simulator::work(1ms);
  EXPECT_EQ(wakes, sleepers.size());
  is_done = true;
  for (idle_set::sleeper& each : sleepers) each.unpark();
  for (std::thread& each : threads) each.join();
}

}  // namespace
