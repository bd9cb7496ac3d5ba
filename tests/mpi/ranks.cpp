// The tests' main, and MPI's profiling hooks, through which they delay messages and watch the calls.
#include "mpi/ranks.hpp"

#include <random>

namespace ranks {
namespace {

mpi::team* everyone = nullptr;
std::atomic<long> sent{0}, probed{0};
std::atomic<bool> is_inside{false};
std::atomic<bool> delays{false};
std::mt19937 coins;
std::vector<unsigned> probes_to_ignore;

}  // namespace

mpi::team& world() { return *everyone; }

long sum(long own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

long sends() { return sent; }

long probes() { return probed; }

void in_each_setting(const std::function<void()>& body) {
  for (const unsigned workers : {1U, 3U}) {
    spdag::scheduler own(workers);
    for (const bool delayed : {false, true}) {
      SCOPED_TRACE(testing::Message() << "rank " << world().rank() << ", " << workers << " workers, delays "
                                      << delayed);
      delays = delayed;
      own.run(body);
    }
  }
  delays = false;
}

}  // namespace ranks

// NOLINTBEGIN(readability-identifier-naming)

// Holds back each sender's messages for seeded spells, so that other ranks' overtake them.
extern "C" int MPI_Iprobe(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  using namespace ranks;
  EXPECT_FALSE(is_inside.exchange(true)) << "two threads are in MPI";
  ++probed;
  int size = 0, result = MPI_SUCCESS;
  PMPI_Comm_size(comm, &size);
  *flag = 0;
  for (int sender = 0; delays && sender < size && *flag == 0; ++sender) {
    unsigned& spell = probes_to_ignore[static_cast<std::size_t>(sender)];
    if (spell > 0 && --spell > 0) continue;
    result = PMPI_Iprobe(sender, tag, comm, flag, status);
    if (*flag != 0 && coins() % 4 == 0) {
      spell = 1 + static_cast<unsigned>(coins() % 24);
      *flag = 0;
    }
  }
  if (!delays) result = PMPI_Iprobe(source, tag, comm, flag, status);
  is_inside = false;
  return result;
}

extern "C" int MPI_Issend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                          MPI_Request* request) {
  ++ranks::sent;
  return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

// NOLINTEND(readability-identifier-naming)

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  spdag::mpi::team everyone;
  ranks::everyone = &everyone;
  const char* seed = std::getenv("SPDAG_SEED");
  ranks::coins.seed(1000 * (seed != nullptr ? std::stoul(seed) : 1) + static_cast<unsigned>(everyone.rank()));
  ranks::probes_to_ignore.resize(static_cast<std::size_t>(everyone.size()));
  return RUN_ALL_TESTS();
}
