#include "mpi/ranks.hpp"

namespace ranks {
namespace {

std::array<std::atomic<long>, 2> visits;

/// Forks a seeded tree of calls over the ranks.
struct wander {
  void operator()(mpi::team& here) const {
    ++visits.at(counter);
    for (unsigned branch = 0; depth > 0 && branch < (depth % 4 == 0 ? 2U : 1U); ++branch) {
      const unsigned next = seed * 1664525 + 1013904223 + branch;
      const auto go = [&here, *this, next] {
        mpi::ship(here, static_cast<int>(next >> 16) % here.size(), wander{counter, next, depth - 1});
      };
      branch == 0 ? go() : spdag::async(go);
    }
  }

  std::size_t counter;
  unsigned seed;
  int depth;
};

long calls_of(int depth) { return depth == 0 ? 1 : 1 + (depth % 4 == 0 ? 2 : 1) * calls_of(depth - 1); }

TEST(finish, ends_only_after_every_chain_of_calls) {
  in_each_setting([] {
    for (unsigned seed = 0; seed < 6; ++seed) {
      const int depth = static_cast<int>(2 * seed + 1), origin = static_cast<int>(seed) % world().size();
      const int result = mpi::finish(world(), [&] {
        if (world().rank() == origin) mpi::ship(world(), 0, wander{0, seed, depth});
        return 7;
      });
      EXPECT_EQ(result, 7);
      EXPECT_EQ(sum(visits[0].exchange(0)), calls_of(depth));
    }
  });
}

TEST(finish, nests_and_each_call_stays_with_its_own) {
  in_each_setting([] {
    mpi::finish(world(), [] {
      mpi::ship(world(), 0, wander{0, 1, 9});
      mpi::finish(world(), [] { mpi::ship(world(), world().size() - 1, wander{1, 2, 5}); });
      const long at_inner_end = visits[1];
      EXPECT_EQ(mpi::execute_tasks(world(), [](auto&, int) { return 1; }, 0), 1);
      EXPECT_EQ(visits[1], at_inner_end);
    });
    EXPECT_EQ(sum(visits[0].exchange(0)), world().size() * calls_of(9));
    EXPECT_EQ(sum(visits[1].exchange(0)), world().size() * calls_of(5));
  });
}

// A call goes at once if its way is free. Between the barriers no rank receives, so no way becomes free.
TEST(finish, gathers_many_small_calls_into_few_messages) {
  mpi::finish(world(), [] {
    const auto barrier = [] { mpi::exclusive([] { MPI_Barrier(MPI_COMM_WORLD); }); };
    barrier();
    const long before = sends();
    for (int i = 0; i < 4000; ++i)
      mpi::ship(world(), i % world().size(), [step = 2](mpi::team&) { visits[0] += step; });
    EXPECT_LE(sends() - before, world().size() + 4);
    barrier();
  });
  EXPECT_EQ(sum(visits[0].exchange(0)), 8000L * world().size());
}

struct greeting {
  void operator()(mpi::team&) const {
    visits[0] += words == std::vector<std::string>{"", std::string(300'000, 'x')} ? 1 : 0;
  }

  std::vector<std::string> words;
};

}  // namespace
}  // namespace ranks

template <>
struct spdag::mpi::codec<ranks::greeting> {
  static void encode(const ranks::greeting& value, encoder& out) { out.put(value.words); }
  static ranks::greeting decode(decoder& in) { return {in.get<std::vector<std::string>>()}; }
};

namespace ranks {
namespace {

TEST(ship, takes_a_callable_with_a_codec) {
  mpi::finish(world(), [] {
    mpi::ship(world(), (world().rank() + 1) % world().size(), greeting{{"", std::string(300'000, 'x')}});
  });
  EXPECT_EQ(visits[0].exchange(0), 1);
}

TEST(ship, refuses_misuse_by_name) {
  using support::throws_naming;
  const auto nothing = [](mpi::team&) {};
  EXPECT_TRUE(throws_naming<spdag::usage_error>("enclosing mpi::finish", [&] { mpi::ship(world(), 0, nothing); }));
  mpi::finish(world(), [&] {
    EXPECT_TRUE(throws_naming<std::out_of_range>("no rank -1", [&] { mpi::ship(world(), -1, nothing); }));
    EXPECT_TRUE(throws_naming<std::out_of_range>("no rank", [&] { mpi::ship(world(), world().size(), nothing); }));
    if (world().rank() != 0) return;
    greeting huge{{std::string(1, 'x')}};
    huge.words[0].resize(mpi::max_message_size);
    EXPECT_TRUE(throws_naming<std::length_error>("max_message_size", [&] { mpi::ship(world(), 0, huge); }));
  });
  const auto collective = [](mpi::team& here) { mpi::finish(here, [] {}); };
  EXPECT_TRUE(throws_naming<mpi::rank_error>(
      "collective", [&] { mpi::finish(world(), [&] { mpi::ship(world(), 0, collective); }); }));
}

struct endless {
  void operator()(mpi::team& here) const { mpi::ship(here, (here.rank() + 1) % here.size(), endless{}); }
};

void expect_failure_of(int rank, const std::string& cause, const std::function<void()>& collective) {
  const std::string message = "rank " + std::to_string(rank) + " failed: " + cause;
  EXPECT_TRUE(support::throws_naming<mpi::rank_error>(message, collective));
  mpi::finish(world(), [] { mpi::ship(world(), 0, wander{0, 3, 2}); });
  EXPECT_EQ(sum(visits[0].exchange(0)), 3L * world().size());
}

TEST(failures, of_a_call_stop_endless_chains_and_waits_on_every_rank) {
  in_each_setting([] {
    const int last = world().size() - 1;
    expect_failure_of(last, "too far", [&] {
      mpi::event never(world());
      mpi::finish(world(), [&] {
        mpi::ship(world(), 0, endless{});
        if (world().rank() == 0) mpi::ship(world(), last, [](mpi::team&) { throw std::range_error("too far"); });
        never.wait();
      });
    });
  });
}

TEST(failures, of_a_body_release_the_ranks_that_wait_for_it_in_inner_collectives) {
  in_each_setting([] {
    for (const int skipped : {0, 1, 2}) {
      const int deserter = skipped % world().size();
      expect_failure_of(deserter, "an exception that is not", [&] {
        mpi::finish(world(), [&] {
          const auto step = [&](int number) {
            if (number == skipped && world().rank() == deserter) throw 1;
          };
          step(0);
          const mpi::coarray<int> cells(world(), 4);
          step(1);
          mpi::finish(world(), [&] { step(2); });
        });
      });
    }
  });
}

TEST(failures, of_a_body_reach_split_teams_and_do_not_wait_for_its_asyncs) {
  const mpi::team half = world().split(world().rank() % 2);
  in_each_setting([&] {
    expect_failure_of(0, "early", [&] {
      mpi::event never(world());
      spdag::event started;
      mpi::finish(world(), [&] {
        spdag::async([&] {
          started.set();
          never.wait();
        });
        started.wait();
        if (world().rank() == 0) throw std::range_error("early");
        for (int round = 0; round < 3; ++round) mpi::finish(half, [] {});
      });
    });
    EXPECT_EQ(mpi::execute_tasks(half, [](auto&, int n) { return n; }, 5), 5);
  });
}

TEST(failures, include_a_cancellation_on_one_rank) {
  in_each_setting([] {
    for (const bool early : {false, true}) {
      spdag::cancellation stop;
      if (early && world().rank() == 0) stop.request();
      expect_failure_of(0, "spdag: ", [&] {
        spdag::cancellable(stop, [&] {
          mpi::finish(world(), [&] {
            mpi::ship(world(), 0, endless{});
            if (world().rank() == 0) stop.request();
          });
        });
      });
    }
  });
}

}  // namespace
}  // namespace ranks
