// The asynchronous collectives, copy_async and try_wait.
#include <numeric>
#include <thread>

#include "mpi/ranks.hpp"

namespace ranks {
namespace {

/// It can only be moved, and its codec throws on request.
struct fragile {
  enum class flaw : char { none, in_encode, in_decode };

  explicit fragile(int its_value, flaw its_flaw = flaw::none)
      : value(std::make_unique<int>(its_value)), hidden(its_flaw) {}

  std::unique_ptr<int> value;
  flaw hidden;
};

/// Its bytes could be copied, but its codec counts the crossings.
struct stamped {
  int crossings = 0;
};

}  // namespace
}  // namespace ranks

template <>
struct spdag::mpi::codec<ranks::fragile> {
  using flaw = ranks::fragile::flaw;

  static void encode(const ranks::fragile& sent, encoder& out) {
    if (sent.hidden == flaw::in_encode) throw std::runtime_error("cannot encode");
    out.put(std::pair(*sent.value, sent.hidden));
  }
  static ranks::fragile decode(decoder& in) {
    const auto [value, hidden] = in.get<std::pair<int, flaw>>();
    if (hidden == flaw::in_decode) throw std::runtime_error("cannot decode");
    return ranks::fragile(value);
  }
};

template <>
struct spdag::mpi::codec<ranks::stamped> {
  static void encode(const ranks::stamped& sent, encoder& out) { out.put(sent.crossings); }
  static ranks::stamped decode(decoder& in) { return {in.get<int>() + 1}; }
};

namespace ranks {
namespace {

int own_rank() { return world().rank(); }
int last_rank() { return world().size() - 1; }
int rank_at(int distance) { return (own_rank() + distance) % world().size(); }
std::size_t rank_count() { return static_cast<std::size_t>(world().size()); }

spdag::future<int> count_ranks(const mpi::team& members) { return mpi::all_reduce(members, 1, std::plus<>()); }

template <class T>
testing::AssertionResult fails_naming(std::string_view word, spdag::future<T> result) {
  return support::throws_naming<mpi::rank_error>(word, [&] { result.get(); });
}

template <class T>
void spin_until_ready(const spdag::future<T>& result) {
  while (!result.ready()) std::this_thread::yield();
}

/// The ranks other than `late` run `action` first, which proves that it does not wait for that rank.
template <class Action>
void with_one_rank_late(int late, Action action) {
  mpi::event gone_ahead(world());
  if (own_rank() == late) gone_ahead.wait(rank_count() - 1);
  action();
  if (own_rank() != late) gone_ahead.notify(late);
}

TEST(collectives, give_their_values_with_several_in_flight) {
  in_each_setting([] {
    std::string letters;
    std::vector<std::string> outgoing, incoming;
    std::vector<int> numbers;
    for (int rank = 0; rank <= last_rank(); ++rank) {
      letters += std::string(700, static_cast<char>('a' + rank));
      outgoing.push_back(std::to_string(own_rank()) + " to " + std::to_string(rank));
      incoming.push_back(std::to_string(rank) + " to " + std::to_string(own_rank()));
      numbers.push_back(rank);
    }
    spdag::future<std::string> joined;
    with_one_rank_late(last_rank() / 2, [&] {
      joined = mpi::all_reduce(world(), std::string(700, static_cast<char>('a' + own_rank())), std::plus<>());
    });
    auto dealt = mpi::all_to_all(world(), outgoing);
    auto told = mpi::broadcast(world(), std::vector<int>(50'000, own_rank()), last_rank());
    EXPECT_EQ(mpi::all_gather(world(), own_rank()).get(), numbers);
    EXPECT_EQ(told.get(), std::vector<int>(50'000, last_rank()));
    EXPECT_EQ(dealt.get(), incoming);
    EXPECT_EQ(joined.get(), letters);
  });
}

TEST(collectives, exchange_vectors_of_any_length) {
  const auto block = [](int from, int to) {
    return std::vector<int>(static_cast<std::size_t>((from + 2 * to) % 3) * 40'000, 100 * from + to);
  };
  in_each_setting([&] {
    std::vector<std::vector<int>> outgoing, incoming;
    for (int rank = 0; rank <= last_rank(); ++rank) {
      outgoing.push_back(block(own_rank(), rank));
      incoming.push_back(block(rank, own_rank()));
    }
    auto there = mpi::all_to_all(world(), outgoing), back = mpi::all_to_all(world(), incoming);
    EXPECT_TRUE(there.get() == incoming);
    EXPECT_TRUE(back.get() == outgoing);
  });
  const std::vector<std::vector<stamped>> stamps(rank_count(), std::vector<stamped>(1));
  EXPECT_EQ(mpi::all_to_all(world(), stamps).get().front().at(0).crossings, 1);
  const std::vector<bool> flags(rank_count(), true);
  EXPECT_EQ(mpi::all_to_all(world(), flags).get(), flags);
}

TEST(collectives, take_values_and_callables_that_only_move) {
  auto add = [held = std::make_unique<support::counted>()](fragile left, fragile right) {
    return fragile(*left.value + *right.value);
  };
  EXPECT_EQ(*mpi::all_reduce(world(), fragile(1), std::move(add)).get().value, world().size());
  EXPECT_EQ(support::counted::live(), 0);
  EXPECT_EQ(*mpi::broadcast(world(), fragile(own_rank()), last_rank()).get().value, last_rank());
  EXPECT_EQ(*mpi::all_gather(world(), fragile(own_rank())).get().back().value, last_rank());
  std::vector<fragile> outgoing;
  while (outgoing.size() < rank_count()) outgoing.emplace_back(own_rank());
  EXPECT_EQ(*mpi::all_to_all(world(), std::move(outgoing)).get().back().value, last_rank());
}

TEST(collectives, go_on_while_the_only_worker_spins) {
  spdag::scheduler one(1);
  one.submit([] { spin_until_ready(mpi::barrier(world())); }).get();
  std::thread([] {
    auto counted = count_ranks(world());
    spin_until_ready(counted);
    EXPECT_EQ(counted.get(), world().size());
  }).join();
}

TEST(collectives, chain_with_then) {
  in_each_setting([] {
    const unsigned workers = spdag::worker_count();
    auto squared = count_ranks(world()).then([workers](int size) {
      EXPECT_EQ(spdag::worker_count(), workers);
      return mpi::all_reduce(world(), size, std::plus<>());
    });
    EXPECT_EQ(squared.get(), world().size() * world().size());
  });
}

TEST(collectives, go_on_when_dropped_or_cancelled) {
  in_each_setting([] {
    spdag::future<int> counted;
    with_one_rank_late(0, [&] {
      mpi::barrier(world());
      counted = count_ranks(world());
      if (own_rank() != 0) counted.cancel();
    });
    if (own_rank() == 0) {
      EXPECT_EQ(counted.get(), world().size());
    } else {
      EXPECT_THROW(counted.get(), spdag::cancelled);
    }
    EXPECT_EQ(count_ranks(world()).get(), world().size());
  });
}

TEST(collectives, mix_with_blocking_calls_and_split_teams) {
  in_each_setting([] {
    auto before = count_ranks(world());
    const mpi::team half = world().split(own_rank() % 2);
    // The ranks need not agree on the order of the calls on two teams, since neither call waits.
    spdag::future<int> in_half, inside, inside_half;
    if (own_rank() < 2) in_half = count_ranks(half);
    auto in_whole = count_ranks(world());
    if (own_rank() >= 2) in_half = count_ranks(half);
    mpi::finish(world(), [&] {
      inside = count_ranks(world());
      const mpi::coarray<int> cells(world(), 1);
      inside_half = count_ranks(half);
    });
    EXPECT_TRUE(inside.ready() && inside_half.ready());
    EXPECT_EQ(before.get() + in_whole.get() + inside.get(), 3 * world().size());
    EXPECT_EQ(in_half.get() + inside_half.get(), 2 * half.size());
  });
}

TEST(collectives, go_on_while_a_team_is_being_made) {
  auto counted = count_ranks(world());
  if (own_rank() == last_rank()) counted.wait();
  const mpi::team other;
  EXPECT_EQ(counted.get(), other.size());
}

TEST(collectives, are_waited_for_by_the_destructor_of_their_team) {
  std::vector<spdag::future<int>> results;
  {
    const mpi::team brief;
    with_one_rank_late(last_rank(), [&] {
      while (results.size() < 100) results.push_back(count_ranks(brief));
    });
  }
  for (auto& each : results) {
    ASSERT_TRUE(each.ready());
    EXPECT_EQ(each.get(), world().size());
  }
}

TEST(collectives, make_no_mpi_call_once_they_are_ready) {
  mpi::coarray<int> cells(world(), 2);
  mpi::copy_async(cells, rank_at(1), 1, cells, rank_at(2), 0, 1).get();
  mpi::barrier(world()).get();
  const long before = probes();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(probes(), before);
}

TEST(collectives, fail_on_every_rank_if_one_has_a_bad_argument_or_throws) {
  in_each_setting([] {
    const bool is_odd_one = own_rank() == last_rank();
    const auto flawed = [&](fragile::flaw flaw) { return fragile(1, is_odd_one ? flaw : fragile::flaw::none); };
    EXPECT_TRUE(fails_naming("no rank -1", mpi::broadcast(world(), 1, is_odd_one ? -1 : 0)));
    EXPECT_TRUE(fails_naming("was given 0", mpi::all_to_all(world(), std::vector<int>(is_odd_one ? 0 : rank_count()))));
    EXPECT_TRUE(fails_naming("rank " + std::to_string(last_rank()) + " failed: cannot encode",
                             mpi::all_gather(world(), flawed(fragile::flaw::in_encode))));
    EXPECT_TRUE(fails_naming("cannot decode", mpi::all_gather(world(), flawed(fragile::flaw::in_decode))));
    if (world().size() > 1) {
      const auto refuse = [](int, int) -> int { throw std::runtime_error("cannot combine"); };
      EXPECT_TRUE(fails_naming("cannot combine", mpi::all_reduce(world(), 1, refuse)));
    }
    EXPECT_EQ(count_ranks(world()).get(), world().size());
  });
}

TEST(collectives, are_given_up_when_a_body_throws) {
  const mpi::team copy = world().split(0);
  in_each_setting([&] {
    for (const int thrower : {0, last_rank()}) {
      const auto body = [&] {
        mpi::all_to_all(world(), std::vector<std::vector<int>>(rank_count(), std::vector<int>(20'000)));
        if (own_rank() == thrower) throw std::runtime_error("deserted");
        mpi::barrier(copy);
        EXPECT_TRUE(fails_naming("deserted", mpi::barrier(world())));
      };
      EXPECT_TRUE(support::throws_naming<mpi::rank_error>("deserted", [&] { mpi::finish(world(), body); }));
      EXPECT_EQ(count_ranks(copy).get(), world().size());
      const std::vector<int> ones(rank_count(), 1);
      EXPECT_EQ(mpi::all_to_all(world(), ones).get(), ones);
    }
  });
}

TEST(collectives, fail_when_an_exception_destroys_another_ranks_team) {
  if (world().size() == 1) return;
  const auto use_team = [] {
    const mpi::team brief;
    auto counted = count_ranks(brief);
    if (own_rank() == last_rank()) throw std::runtime_error("an exception destroyed it");
    EXPECT_EQ(counted.get(), brief.size());
    mpi::barrier(brief).get();
  };
  EXPECT_TRUE(support::throws_naming<std::runtime_error>("an exception destroyed it", use_team));
}

TEST(collectives, cannot_be_called_by_a_shipped_call) {
  EXPECT_TRUE(support::throws_naming<mpi::rank_error>("runs on one rank", [] {
    mpi::finish(world(), [] { mpi::ship(world(), 0, [](mpi::team& there) { mpi::barrier(there); }); });
  }));
}

TEST(mismatched_collectives, fail_on_every_rank_and_leave_the_team_usable) {
  if (world().size() == 1) return;
  const std::vector<std::function<void()>> calls{[] { mpi::barrier(world()).get(); },
                                                 [] { mpi::broadcast(world(), 1, 0).get(); },
                                                 [] { mpi::broadcast(world(), 1, 1).get(); },
                                                 [] { mpi::broadcast(world(), 1.0F, 1).get(); },
                                                 [] { mpi::all_gather(world(), 1).get(); },
                                                 [] { count_ranks(world()).get(); },
                                                 [] { mpi::all_to_all(world(), std::vector<int>(rank_count())).get(); },
                                                 [] { mpi::finish(world(), [] {}); },
                                                 [] { const mpi::coarray<int> cells(world(), 1); },
                                                 [] { world().split(0); },
                                                 [] { mpi::execute_tasks(world(), [](auto&, int) {}, 0); }};
  for (const int odd_one : {0, last_rank()}) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const auto& call = calls[own_rank() == odd_one ? i : (i + 1) % calls.size()];
      EXPECT_TRUE(support::throws_naming<mpi::rank_error>("do not match", std::cref(call))) << "call " << i;
    }
  }
  EXPECT_TRUE(fails_naming("broadcast of int from rank 1", mpi::broadcast(world(), 1, own_rank() == 0 ? 0 : 1)));
  EXPECT_EQ(count_ranks(world()).get(), world().size());
}

TEST(mismatched_collectives, fail_if_a_rank_leaves_one_out) {
  if (world().size() == 1) return;
  for (const int odd_one : {0, 1, last_rank()}) {
    {
      const mpi::team brief;
      auto counted = count_ranks(brief);
      if (own_rank() != odd_one) {
        EXPECT_TRUE(fails_naming("left a call out", mpi::barrier(brief)));
      }
      EXPECT_EQ(counted.get(), brief.size());
    }
    const mpi::team brief;
    EXPECT_TRUE(support::throws_naming<mpi::rank_error>("left a call out", [&] {
      mpi::finish(brief, [&] {
        if (own_rank() != odd_one) mpi::barrier(brief);
      });
    }));
    EXPECT_TRUE(fails_naming("left a call out", mpi::barrier(brief)));
  }
}

TEST(copies, go_between_any_two_ranks) {
  in_each_setting([] {
    constexpr std::size_t length = 5000;
    // Each of this rank's copies has a part of its own, on the rank that it goes to.
    const std::vector<std::pair<int, int>> routes{{0, 0}, {0, 1}, {1, 0}, {1, 1}, {1, 2}};
    mpi::coarray<int> sources(world(), length + 1), results(world(), routes.size() * length);
    std::iota(sources.local(), sources.local() + length + 1, 10'000 * own_rank());
    mpi::barrier(world()).get();
    std::vector<spdag::future<void>> copies(routes.size());
    spdag::parallel_for(std::size_t{0}, routes.size(), [&](std::size_t i) {
      copies[i] =
          mpi::copy_async(results, rank_at(routes[i].second), i * length, sources, rank_at(routes[i].first), 1, length);
    });
    for (auto& each : copies) each.get();
    std::vector<int> expected(length), found(length);
    for (std::size_t i = 0; i < routes.size(); ++i) {
      std::iota(expected.begin(), expected.end(), 10'000 * rank_at(routes[i].first) + 1);
      results.get(rank_at(routes[i].second), i * length, found.data(), length);
      EXPECT_TRUE(found == expected) << "route " << i;
    }
    mpi::barrier(world()).get();
  });
}

TEST(copies, are_completed_by_a_barrier_a_finish_and_a_notify) {
  in_each_setting([] {
    mpi::coarray<int> cells(world(), 5);
    mpi::event arrived(world());
    cells.local()[0] = 1 + own_rank();
    mpi::barrier(world()).get();
    const auto copy_to = [&](std::size_t offset) {
      return mpi::copy_async(cells, rank_at(1), offset, cells, rank_at(2), 0, 1);
    };
    const int expected = 1 + rank_at(1);
    copy_to(1).cancel();
    cells.put_async(rank_at(1), 4, &expected, 1);
    mpi::barrier(world()).get();
    EXPECT_EQ(cells.local()[1], expected);
    EXPECT_EQ(cells.local()[4], 1 + own_rank());
    EXPECT_TRUE(mpi::finish(world(), [&] { return copy_to(2); }).ready());
    EXPECT_EQ(cells.local()[2], expected);
    copy_to(3);
    arrived.notify(rank_at(1));
    arrived.wait();
    EXPECT_EQ(cells.local()[3], expected);
    mpi::barrier(world()).get();
  });
}

TEST(copies, may_overlap_cross_teams_and_outlast_their_source) {
  const mpi::team reversed = world().split(0, -own_rank());
  mpi::coarray<int> kept(reversed, 4);
  {
    mpi::coarray<int> brief(world(), 3);
    std::iota(brief.local(), brief.local() + 3, 1);
    mpi::barrier(world()).get();
    mpi::copy_async(kept, (reversed.rank() + 1) % reversed.size(), 0, brief, rank_at(1), 0, 3);
  }
  mpi::barrier(world()).get();
  mpi::copy_async(kept, reversed.rank(), 1, kept, reversed.rank(), 0, 3).get();
  EXPECT_EQ(std::vector<int>(kept.local(), kept.local() + 4), (std::vector<int>{1, 1, 2, 3}));
}

TEST(copies, refuse_what_is_out_of_range) {
  using support::throws_naming;
  mpi::coarray<char> small(world(), 2), large(world(), 4);
  mpi::copy_async(small, 0, 2, large, last_rank(), 4, 0).get();
  EXPECT_TRUE(throws_naming<std::out_of_range>("no rank -1", [&] { mpi::copy_async(small, -1, 0, large, 0, 0, 1); }));
  EXPECT_TRUE(throws_naming<std::out_of_range>("no rank 99", [&] { mpi::copy_async(small, 0, 0, large, 99, 0, 1); }));
  EXPECT_TRUE(throws_naming<std::out_of_range>("coarray of 2", [&] { mpi::copy_async(small, 0, 0, large, 0, 0, 3); }));
  EXPECT_TRUE(throws_naming<std::out_of_range>("coarray of 2", [&] { mpi::copy_async(large, 0, 0, small, 0, 1, 2); }));
  mpi::barrier(world()).get();
}

TEST(try_wait, takes_the_whole_count_or_nothing) {
  mpi::event posted(world());
  EXPECT_FALSE(posted.try_wait());
  EXPECT_TRUE(posted.try_wait(0));
  mpi::barrier(world()).get();
  posted.notify(own_rank());
  posted.notify(rank_at(1));
  EXPECT_FALSE(posted.try_wait(3));
  while (!posted.try_wait(2)) {
  }
  EXPECT_FALSE(posted.try_wait());
  mpi::barrier(world()).get();
}

TEST(try_wait, throws_in_a_finish_that_has_failed) {
  mpi::event never(world());
  EXPECT_TRUE(support::throws_naming<mpi::rank_error>("gave up", [&] {
    mpi::finish(world(), [&] {
      if (own_rank() == 0) throw std::runtime_error("gave up");
      while (!never.try_wait()) {
      }
    });
  }));
}

}  // namespace
}  // namespace ranks
