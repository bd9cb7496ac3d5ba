#include <numeric>

#include "mpi/ranks.hpp"

namespace ranks {
namespace {

int neighbour(int distance) { return (world().rank() + world().size() + distance) % world().size(); }

TEST(coarrays, show_earlier_writes_after_a_notification) {
  in_each_setting([] {
    constexpr std::size_t length = 20'000;
    mpi::coarray<long> cells(world(), length);
    mpi::event filled(world()), read(world());
    EXPECT_EQ(std::count(cells.local(), cells.local() + length, 0), long{length});
    read.notify(neighbour(-1));
    for (long round = 1; round < 4; ++round) {
      const std::vector<long> mine(length, 100 * round + world().rank());
      read.wait();
      cells.put_async(neighbour(1), 1, mine.data(), length - 1);
      round % 2 == 0 ? cells.put(neighbour(1), 0, mine.data(), 1) : cells.put_async(neighbour(1), 0, mine.data(), 1);
      filled.notify(neighbour(1));
      filled.wait();
      EXPECT_EQ(std::count(cells.local(), cells.local() + length, 100 * round + neighbour(-1)), long{length});
      read.notify(neighbour(-1));
    }
    read.wait();
  });
}

TEST(coarrays, are_written_by_parallel_tasks_in_a_finish_and_read_after_a_cofence) {
  in_each_setting([] {
    const auto size = static_cast<std::size_t>(world().size()), own = static_cast<std::size_t>(world().rank());
    mpi::coarray<std::size_t> table(world(), size);
    mpi::finish(world(), [&] {
      spdag::parallel_for(0, world().size(), [&](int rank) { table.put_async(rank, own, &own, 1); });
    });
    std::vector<std::size_t> expected(size), waited(size), fenced(size);
    std::iota(expected.begin(), expected.end(), 0);
    mpi::finish(world(), [&] {
      table.get(neighbour(1), 0, waited.data(), size);
      table.get_async(neighbour(-1), 0, fenced.data(), size);
      table.cofence();
      EXPECT_EQ(waited, expected);
      EXPECT_EQ(fenced, expected);
    });
  });
}

TEST(coarrays, refuse_what_is_out_of_range_or_disagrees) {
  using support::throws_naming;
  mpi::coarray<char> bytes(world(), 3), none(world(), 0);
  char byte = 0;
  bytes.put(0, 3, &byte, 0);
  EXPECT_TRUE(throws_naming<std::out_of_range>("offset 3", [&] { bytes.put(0, 3, &byte, 1); }));
  EXPECT_TRUE(throws_naming<std::out_of_range>("offset 2", [&] { bytes.get(0, 2, &byte, SIZE_MAX); }));
  EXPECT_TRUE(throws_naming<std::out_of_range>("no rank", [&] { none.get(world().size(), 0, &byte, 0); }));
  EXPECT_TRUE(throws_naming<std::out_of_range>("no rank", [&] { mpi::event(world()).notify(-1); }));
  EXPECT_TRUE(throws_naming<mpi::rank_error>("too large", [] { mpi::coarray<long> all(world(), SIZE_MAX); }));
  if (world().size() == 1) return;
  EXPECT_TRUE(throws_naming<mpi::rank_error>("different sizes",
                                             [] { mpi::coarray<int> odd(world(), world().rank() == 0 ? 1 : 2); }));
}

mpi::event* answered = nullptr;

TEST(events, suspend_the_task_and_let_shipped_calls_run) {
  in_each_setting([] {
    mpi::event asked(world()), own(world());
    answered = &asked;
    mpi::finish(world(), [&] {
      const auto answer = [asker = world().rank()](mpi::team&) { answered->notify(asker); };
      spdag::fork_join([&] { own.wait(2); },
                       [&] {
                         mpi::ship(world(), neighbour(1), answer);
                         asked.wait();
                         own.notify(world().rank());
                         own.notify(world().rank());
                       });
    });
    EXPECT_EQ(sum(1), world().size());
  });
}

}  // namespace
}  // namespace ranks
