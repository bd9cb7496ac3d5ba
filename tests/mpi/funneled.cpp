// The thread levels at which only the main thread may call MPI. MPI's profiling hooks watch for any other.
#include <gtest/gtest.h>

#include <future>
#include <spdag/mpi.hpp>
#include <spdag/spdag.hpp>
#include <thread>

#include "support/errors.hpp"

namespace {

namespace mpi = spdag::mpi;
using support::throws_naming;

const std::thread::id main_thread = std::this_thread::get_id();
int live_communicators = 0;

bool is_main() { return std::this_thread::get_id() == main_thread; }

using work = std::function<void()>;

void on_plain_thread(const work& body) { std::async(std::launch::async, body).get(); }

// This thread waits outside spdag, so that it cannot run the job itself.
void in_submitted_job(const work& body) {
  std::packaged_task<void()> job(body);
  std::future<void> done = job.get_future();
  spdag::submit(std::move(job));
  done.get();
}

void on_second_scheduler(const work& body) {
  spdag::scheduler(2).run([&] {
    std::packaged_task<void()> task(body);
    std::future<void> done = task.get_future();
    spdag::fork_join([&] { done.get(); }, [&] { task(); });
  });
}

constexpr std::array elsewhere{on_plain_thread, in_submitted_job, on_second_scheduler};
constexpr const char* advice = "MPI_THREAD_SERIALIZED";

long count_leaves(mpi::team& members) {
  const auto leaves = [](auto& pool, int depth) {
    for (int i = 0; i < 2 && depth > 0; ++i) pool.enq(depth - 1);
    return depth == 0 ? 1L : 0L;
  };
  return mpi::execute_tasks(members, leaves, 8);
}

struct funneled : testing::Test {
  void TearDown() override { EXPECT_EQ(count_leaves(world), 256) << "the team is no longer usable"; }

  mpi::team world;
  const int own = world.rank(), right = (own + 1) % world.size(), last = world.size() - 1;
};

TEST_F(funneled, lets_other_threads_do_what_needs_no_mpi) {
  mpi::event done(world);
  for (const auto away : elsewhere) {
    away([&] { done.notify(world.rank()); });
    done.wait();
  }
  mpi::coarray<int> cells(world, 1);
  for (const auto away : elsewhere) away([&] { ++cells.local()[0]; });
  EXPECT_EQ(cells.local()[0], 3);

  static std::atomic<int> calls;
  spdag::scheduler(3).run([&] {
    mpi::finish(world, [&] {
      for (int i = 0; i < 100; ++i) mpi::ship(world, right, [](mpi::team&) { ++calls; });
    });
  });
  EXPECT_EQ(calls, 100);
}

TEST_F(funneled, refuses_every_call_that_needs_mpi_on_another_thread) {
  mpi::coarray<int> cells(world, 1);
  mpi::event never(world);
  int cell = 1;
  const std::vector<work> calls{[] { const mpi::team another; },
                                [&] { world.split(0); },
                                [&] { mpi::finish(world, [] {}); },
                                [&] { count_leaves(world); },
                                [&] { const mpi::coarray<int> more(world, 1); },
                                [&] { cells.put(right, 0, &cell, 1); },
                                [&] { cells.put_async(right, 0, &cell, 1); },
                                [&] { cells.get(right, 0, &cell, 1); },
                                [&] { cells.get_async(right, 0, &cell, 1); },
                                [&] { cells.cofence(); },
                                [&] { never.notify(right); },
                                [&] { never.wait(); },
                                [] { mpi::exclusive([] {}); }};
  for (const auto away : elsewhere) {
    for (const work& call : calls)
      EXPECT_TRUE(throws_naming<spdag::usage_error>(advice, [&] { away(call); })) << "call " << &call - calls.data();
  }
  EXPECT_EQ(cells.local()[0], 0);
}

TEST_F(funneled, tells_the_other_ranks_of_a_collective_call_that_one_may_not_make) {
  const std::vector<work> calls{[&] { mpi::finish(world, [] {}); }, [&] { count_leaves(world); },
                                [&] { world.split(0); }, [&] { const mpi::coarray<int> cells(world, 1); }};
  for (const int culprit : {0, last}) {
    for (const work& call : calls) {
      const work attempt = [&] {
        EXPECT_TRUE(own == culprit ? throws_naming<spdag::usage_error>(advice, [&] { on_plain_thread(call); })
                                   : throws_naming<mpi::rank_error>("rank " + std::to_string(culprit), call));
      };
      attempt();
      mpi::finish(world, attempt);
    }
  }
}

TEST_F(funneled, fails_the_finish_in_which_another_thread_ships_or_throws) {
  if (last == 0) GTEST_SKIP() << "one rank sends nothing";
  const work ship = [&] { mpi::ship(world, right, [](mpi::team&) {}); };
  EXPECT_TRUE(throws_naming<mpi::rank_error>(
      advice, [&] { mpi::finish(world, [&] { own == last ? on_plain_thread(ship) : ship(); }); }));

  // The body keeps the main thread until the other worker has begun the call.
  static std::promise<void> begun;
  const auto fail = [](mpi::team&) {
    begun.set_value();
    throw std::runtime_error(is_main() ? "on the main thread" : "on a worker");
  };
  EXPECT_TRUE(throws_naming<mpi::rank_error>("on a worker", [&] {
    spdag::scheduler(2).run([&] {
      mpi::finish(world, [&] {
        if (own != last) return;
        mpi::ship(world, own, fail);
        begun.get_future().wait();
      });
    });
  }));
}

TEST_F(funneled, refuses_several_workers_where_each_would_call_mpi) {
  spdag::scheduler workers(own == last ? 2 : 1);
  EXPECT_TRUE(throws_naming<spdag::usage_error>(advice, [&] { workers.run([] { const mpi::team another; }); }));
  const work count = [&] { EXPECT_EQ(workers.run([&] { return count_leaves(world); }), 256); };
  if (last == 0) return count();
  EXPECT_TRUE(own == last ? throws_naming<spdag::usage_error>(advice, count)
                          : throws_naming<mpi::rank_error>(advice, count));
}

TEST_F(funneled, leaves_a_team_that_ends_elsewhere_to_the_next_collective_call) {
  const int before = live_communicators;
  std::optional<mpi::team> part = world.split(0);
  std::optional<mpi::coarray<int>> cells(std::in_place, *part, 1);
  cells->put_async(right, 0, &own, 1);
  const work drop = [&] {
    part.reset();
    cells.reset();
  };
  own == last ? on_plain_thread(drop) : drop();
  mpi::finish(world, [] {});
  EXPECT_EQ(live_communicators, before);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#define WATCH(name, parameters, ...)                      \
  extern "C" int name parameters {                        \
    EXPECT_TRUE(is_main()) << #name " on another thread"; \
    return __VA_ARGS__;                                   \
  }

WATCH(MPI_Comm_dup, (MPI_Comm a, MPI_Comm* b), ++live_communicators, PMPI_Comm_dup(a, b))
WATCH(MPI_Comm_split, (MPI_Comm a, int b, int c, MPI_Comm* d), ++live_communicators, PMPI_Comm_split(a, b, c, d))
WATCH(MPI_Comm_free, (MPI_Comm * a), --live_communicators, PMPI_Comm_free(a))
WATCH(MPI_Iprobe, (int a, int b, MPI_Comm c, int* d, MPI_Status* e), PMPI_Iprobe(a, b, c, d, e))
WATCH(MPI_Test, (MPI_Request * a, int* b, MPI_Status* c), PMPI_Test(a, b, c))
WATCH(MPI_Win_sync, (MPI_Win a), PMPI_Win_sync(a))
WATCH(MPI_Issend, (const void* a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Request* g),
      PMPI_Issend(a, b, c, d, e, f, g))
WATCH(MPI_Rput,
      (const void* a, int b, MPI_Datatype c, int d, MPI_Aint e, int f, MPI_Datatype g, MPI_Win h, MPI_Request* i),
      PMPI_Rput(a, b, c, d, e, f, g, h, i))
WATCH(MPI_Rget, (void* a, int b, MPI_Datatype c, int d, MPI_Aint e, int f, MPI_Datatype g, MPI_Win h, MPI_Request* i),
      PMPI_Rget(a, b, c, d, e, f, g, h, i))
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  spdag::options one;
  one.workers = 1;
  spdag::configure_default_scheduler(one);
  int level = 0;
  const bool is_single = argc > 1 && std::string_view(argv[1]) == "single";
  MPI_Init_thread(nullptr, nullptr, is_single ? MPI_THREAD_SINGLE : MPI_THREAD_FUNNELED, &level);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
