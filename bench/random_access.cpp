// HPC Challenge's RandomAccess, routed over a hypercube as in section 3.3.1 of Yang's thesis. The exchanges go through
// coarrays and events, or through plain MPI_Sendrecv.
#include <chrono>
#include <cstdio>
#include <deque>
#include <spdag/mpi.hpp>

namespace {

namespace mpi = spdag::mpi;
using words = std::vector<std::uint64_t>;

// The benchmark's rules allow a rank to look this many updates ahead.
constexpr std::size_t bucket = 1024, most_received = 8 * bucket;
constexpr unsigned table_bits = 22;

class by_messages {
 public:
  void exchange(int /*stage*/, int partner, const words& leaving, words& kept) {
    MPI_Status status;
    MPI_Sendrecv(leaving.data(), static_cast<int>(leaving.size()), MPI_UINT64_T, partner, 0, inbox_.data(),
                 most_received, MPI_UINT64_T, partner, 0, MPI_COMM_WORLD, &status);
    int count = 0;
    MPI_Get_count(&status, MPI_UINT64_T, &count);
    kept.insert(kept.end(), inbox_.begin(), inbox_.begin() + count);
  }

 private:
  words inbox_ = words(most_received);
};

/// Each stage has two inboxes, used in turn, so a partner's next write cannot reach the one being read.
class by_coarrays {
 public:
  by_coarrays(const mpi::team& world, std::size_t stages) : inboxes_(world, 2 * stages * slot), turns_(stages) {
    while (arrived_.size() < stages) arrived_.emplace_back(world);
  }

  void exchange(int stage, int partner, const words& leaving, words& kept) {
    const auto index = static_cast<std::size_t>(stage);
    const std::size_t start = (2 * index + turns_[index]++ % 2) * slot;
    const std::uint64_t count = leaving.size();
    inboxes_.put_async(partner, start, &count, 1);
    inboxes_.put_async(partner, start + 1, leaving.data(), leaving.size());
    arrived_[index].notify(partner);
    arrived_[index].wait();
    const std::uint64_t* inbox = inboxes_.local() + start;
    kept.insert(kept.end(), inbox + 1, inbox + 1 + inbox[0]);
  }

 private:
  static constexpr std::size_t slot = most_received + 1;

  mpi::coarray<std::uint64_t> inboxes_;
  std::deque<mpi::event> arrived_;
  std::vector<std::size_t> turns_;
};

/// Returns billions of updates a second. Updates are their own inverses, so a second pass must clear the table.
template <class Transport>
double update(const mpi::team& world, int stages, words& table, Transport& transport) {
  std::uint64_t state = 0x9e3779b97f4a7c15 * static_cast<std::uint64_t>(world.rank() + 1);
  words kept, leaving;
  MPI_Barrier(MPI_COMM_WORLD);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t done = 0; done < 4 * table.size(); done += bucket) {
    kept.resize(bucket);
    for (std::uint64_t& each : kept) each = state = state << 1 ^ (state >> 63 != 0 ? 7 : 0);
    for (int stage = 0; stage < stages; ++stage) {
      const auto stays = [&](std::uint64_t each) {
        return ((each >> table_bits ^ static_cast<unsigned>(world.rank())) >> stage & 1) == 0;
      };
      const auto split = std::partition(kept.begin(), kept.end(), stays);
      leaving.assign(split, kept.end());
      kept.erase(split, kept.end());
      if (leaving.size() > most_received) throw std::runtime_error("an exchange is larger than its buffer");
      transport.exchange(stage, world.rank() ^ 1 << stage, leaving, kept);
    }
    for (const std::uint64_t each : kept) table[each % (std::size_t{1} << table_bits)] ^= each;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return 4e-9 * static_cast<double>(table.size()) * world.size() /
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void compare() {
  const mpi::team world;
  int stages = 0;
  while (1 << stages < world.size()) ++stages;
  if (1 << stages != world.size()) throw std::invalid_argument("the number of ranks must be a power of two");
  words table(std::size_t{1} << table_bits);
  by_messages plain;
  by_coarrays ours(world, static_cast<std::size_t>(stages));
  const auto is_clear = [&] {
    return std::all_of(table.begin(), table.end(), [](std::uint64_t each) { return each == 0; });
  };
  for (int round = 0; round < 3; ++round) {
    const double with_messages = update(world, stages, table, plain);
    const bool has_changed = !is_clear();
    const double with_coarrays = update(world, stages, table, ours);
    if (!has_changed || !is_clear()) throw std::runtime_error("the two versions made different updates");
    if (world.rank() == 0)
      std::printf("RandomAccess on %d ranks, GUP/s: plain MPI %.4f, coarrays %.4f\n", world.size(), with_messages,
                  with_coarrays);
  }
}

}  // namespace

int main() {
  try {
    compare();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "random_access: %s\n", error.what());
    return 1;
  }
}
