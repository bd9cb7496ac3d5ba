#include <thread>

#include "mpi/ranks.hpp"
#include "support/waiting.hpp"

namespace ranks {
namespace {

const auto fibonacci = [](auto& pool, int n) -> long {
  while (n > 1) pool.enq(--n - 1);
  return n;
};

TEST(execute_tasks, gives_every_rank_the_total) {
  in_each_setting([] {
    EXPECT_EQ(mpi::execute_tasks(world(), fibonacci, 0), 0);
    EXPECT_EQ(mpi::execute_tasks(world(), fibonacci, 27), 196'418);
  });
}

struct longest_word {
  void operator+=(const longest_word& other) { word = std::max(word, other.word), count += other.count; }

  std::string word;
  long count = 0;
};

}  // namespace
}  // namespace ranks

template <>
struct spdag::mpi::codec<ranks::longest_word> {
  static void encode(const ranks::longest_word& value, encoder& out) { out.put(std::pair(value.word, value.count)); }
  static ranks::longest_word decode(decoder& in) { return {in.get<std::string>(), in.get<long>()}; }
};

namespace ranks {
namespace {

TEST(execute_tasks, sends_strings_to_other_ranks_and_adds_results_through_a_codec) {
  in_each_setting([] {
    std::atomic<long> here{0};
    const auto spell = [&](spdag::task_pool<std::string>& pool, std::string word) {
      ++here;
      for (const char letter : {'a', 'b', 'c'}) {
        if (word.size() < 26) pool.enq(word + letter);
      }
      return longest_word{std::move(word), 1};
    };
    const longest_word found = mpi::execute_tasks(world(), spell, std::string(20, '-'));
    EXPECT_EQ(found.word, std::string(20, '-') + "cccccc");
    EXPECT_EQ(found.count, 1093);
    EXPECT_EQ(sum(here), 1093);
    EXPECT_GE(sum(here > 0 ? 1 : 0), std::min(world().size(), 2));
  });
}

TEST(execute_tasks, leaves_idle_ranks_silent) {
  const long before = sends();
  mpi::execute_tasks(world(), [](auto&, int) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); }, 0);
  EXPECT_LE(sends() - before, 9);
}

TEST(execute_tasks, ends_on_every_rank_when_a_task_throws_on_one) {
  in_each_setting([] {
    const int last = world().size() - 1;
    const auto fail_on_last = [last](auto& pool, int n) {
      return world().rank() == last ? throw std::range_error("no") : fibonacci(pool, n);
    };
    const std::string message = "rank " + std::to_string(last) + " failed: no";
    EXPECT_TRUE(
        support::throws_naming<mpi::rank_error>(message, [&] { mpi::execute_tasks(world(), fail_on_last, 80); }));
    EXPECT_EQ(mpi::execute_tasks(world(), fibonacci, 20), 6765);
  });
}

TEST(teams, split_and_leave_the_programs_own_messages_alone) {
  const int rank = world().rank(), size = world().size();
  int received = -1;
  MPI_Request pending = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &pending);
  mpi::team half = world().split(rank % 2, -rank);
  EXPECT_EQ(half.size(), (size + 1 - rank % 2) / 2);
  EXPECT_EQ(half.rank(), half.size() - 1 - rank / 2);
  mpi::finish(world(), [&] {
    EXPECT_EQ(mpi::execute_tasks(half, fibonacci, 20 + rank % 2), rank % 2 == 0 ? 6765 : 10'946);
    mpi::exclusive([&] { MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD); });
  });
  MPI_Wait(&pending, MPI_STATUS_IGNORE);
  EXPECT_EQ(received, (rank + size - 1) % size);
  EXPECT_TRUE(support::throws_naming<mpi::rank_error>("colour", [&] { world().split(rank == 0 ? -1 : 0); }));
}

}  // namespace
}  // namespace ranks
