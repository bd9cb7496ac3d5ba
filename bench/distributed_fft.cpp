// HPC Challenge's FFT, by radix-2 binary exchange as in section 3.3.2 of Yang's thesis: a permutation into bit-reversed
// order, the layers that fit in one rank, and then those that span ranks. Data moves only in three all-to-all
// exchanges, through mpi::all_to_all or through plain MPI_Alltoall.
//
// usage: distributed_fft [BITS], for a transform of 2^BITS points. The default is 22.
#include <chrono>
#include <complex>
#include <cstdio>
#include <spdag/mpi.hpp>

namespace {

namespace mpi = spdag::mpi;
using point = std::complex<double>;
using points = std::vector<point>;
using clock_type = std::chrono::steady_clock;

double seconds_since(clock_type::time_point start) {
  return std::chrono::duration<double>(clock_type::now() - start).count();
}

/// The point that lies `part` of `whole` turns clockwise round the unit circle.
point turned(std::size_t part, std::size_t whole) {
  return std::polar(1.0, -2 * std::acos(-1.0) * static_cast<double>(part) / static_cast<double>(whole));
}

/// For each number below `count`, which is a power of two, its bits in reverse.
std::vector<std::uint32_t> reversals(std::size_t count) {
  std::vector<std::uint32_t> table(count);
  for (std::size_t i = 1; i < count; ++i) table[i] = static_cast<std::uint32_t>(table[i / 2] / 2 + i % 2 * (count / 2));
  return table;
}

/// Both buffers are made once, as a program in plain MPI would.
class by_messages {
 public:
  by_messages(std::size_t ranks, std::size_t block) : block_(block), leaving_(ranks * block), arrived_(ranks * block) {}

  point* outbox(std::size_t rank) { return &leaving_[rank * block_]; }
  const point* inbox(std::size_t rank) const { return &arrived_[rank * block_]; }
  void exchange() {
    const int doubles = static_cast<int>(2 * block_);
    MPI_Alltoall(leaving_.data(), doubles, MPI_DOUBLE, arrived_.data(), doubles, MPI_DOUBLE, MPI_COMM_WORLD);
  }

 private:
  std::size_t block_;
  points leaving_, arrived_;
};

/// The blocks that arrive in one exchange are filled again for the next.
class by_futures {
 public:
  by_futures(const mpi::team& world, std::size_t ranks, std::size_t block)
      : world_(world), blocks_(ranks, points(block)) {}

  point* outbox(std::size_t rank) { return blocks_[rank].data(); }
  const point* inbox(std::size_t rank) const { return blocks_[rank].data(); }
  void exchange() { blocks_ = mpi::all_to_all(world_, std::move(blocks_)).get(); }

 private:
  const mpi::team& world_;
  std::vector<points> blocks_;
};

struct timing {
  double total = 0, exchanges = 0;
};

/// One rank's part of the transform. Each rank has consecutive points, of the input and of the output.
class transform {
 public:
  transform(std::size_t rank, std::size_t ranks, std::size_t block)
      : rank_(rank),
        ranks_(ranks),
        block_(block),
        own_(ranks * block),
        local_twiddles_(own_.size()),
        remote_twiddles_(own_.size()),
        reversed_rank_(reversals(ranks)),
        reversed_offset_(reversals(block)) {
    for (std::size_t half = 1; half < own_.size(); half *= 2) {
      for (std::size_t i = 0; i < half; ++i) local_twiddles_[half + i] = turned(i, 2 * half);
    }
    for (std::size_t half = block; half < own_.size(); half *= 2) {
      for (std::size_t i = 0; i < half; ++i)
        remote_twiddles_[half + i] = turned(i / block * own_.size() + rank * block + i % block, 2 * half * ranks);
    }
  }

  /// Throws if any point of the result is wrong.
  template <class Transport>
  timing run(Transport& transport) {
    for (std::size_t i = 0; i < own_.size(); ++i) own_[i] = input(rank_ * own_.size() + i);
    timing taken;
    const auto exchange = [&] {
      const auto began = clock_type::now();
      transport.exchange();
      taken.exchanges += seconds_since(began);
    };
    const auto transpose = [&] {
      for (std::size_t to = 0; to < ranks_; ++to) std::copy_n(&own_[to * block_], block_, transport.outbox(to));
      exchange();
      for (std::size_t from = 0; from < ranks_; ++from)
        std::copy_n(transport.inbox(from), block_, &own_[from * block_]);
    };
    MPI_Barrier(MPI_COMM_WORLD);
    const auto start = clock_type::now();
    for (std::size_t low = 0; low < ranks_; ++low) {
      point* leaving = transport.outbox(reversed_rank_[low]);
      for (std::size_t i = 0; i < block_; ++i) leaving[i] = own_[reversed_offset_[i] * ranks_ + low];
    }
    exchange();
    for (std::size_t from = 0; from < ranks_; ++from) {
      const point* arrived = transport.inbox(from);
      for (std::size_t i = 0; i < block_; ++i) own_[i * ranks_ + reversed_rank_[from]] = arrived[i];
    }
    layers(own_.data(), own_.size(), 1, local_twiddles_);
    transpose();
    layers(own_.data(), own_.size(), block_, remote_twiddles_);
    transpose();
    MPI_Barrier(MPI_COMM_WORLD);
    taken.total = seconds_since(start);
    check();
    return taken;
  }

 private:
  /// The butterflies whose ends are `nearest` or more apart. It goes depth first, to stay in the cache.
  static void layers(point* first, std::size_t count, std::size_t nearest, const points& twiddles) {
    const std::size_t half = count / 2;
    if (half < nearest) return;
    if (half > nearest) {
      layers(first, half, nearest, twiddles);
      layers(first + half, half, nearest, twiddles);
    }
    for (std::size_t i = 0; i < half; ++i) {
      // The operator of std::complex would also look for infinities.
      const point w = twiddles[half + i], x = first[half + i];
      const point product(w.real() * x.real() - w.imag() * x.imag(), w.real() * x.imag() + w.imag() * x.real());
      first[half + i] = first[i] - product;
      first[i] += product;
    }
  }

  std::size_t length() const { return ranks_ * own_.size(); }

  /// A geometric series, so every point of its transform has a closed form, and no two are alike.
  point input(std::size_t index) const {
    return std::exp(-static_cast<double>(index) / static_cast<double>(length())) * turned(index % 3, 3);
  }

  void check() const {
    const point numerator = 1.0 - input(length()), ratio = input(1);
    for (std::size_t i = 0; i < own_.size(); ++i) {
      const point expected = numerator / (1.0 - ratio * turned(rank_ * own_.size() + i, length()));
      if (!(std::norm(own_[i] - expected) <= 1e-12 * std::norm(expected)))
        throw std::runtime_error("point " + std::to_string(rank_ * own_.size() + i) + " of the transform is wrong");
    }
  }

  std::size_t rank_, ranks_, block_;
  points own_, local_twiddles_, remote_twiddles_;
  std::vector<std::uint32_t> reversed_rank_, reversed_offset_;
};

void compare(const std::string& argument) {
  const bool is_number =
      !argument.empty() && argument.size() <= 2 && argument.find_first_not_of("0123456789") == std::string::npos;
  const int bits = is_number ? std::stoi(argument) : 0;
  if (bits < 1 || bits > 26) throw std::invalid_argument("the argument is a number of bits, from 1 to 26");
  const mpi::team world;
  const auto ranks = static_cast<std::size_t>(world.size());
  const std::size_t length = std::size_t{1} << bits, block = length / ranks / ranks;
  if (block * ranks * ranks != length)
    throw std::invalid_argument("the number of ranks must be a power of two, whose square is at most the length");
  transform fft(static_cast<std::size_t>(world.rank()), ranks, block);
  by_messages plain(ranks, block);
  by_futures ours(world, ranks, block);
  const double gigaflops = 5e-9 * static_cast<double>(length) * bits;
  // Round 0 warms both up.
  for (int round = 0; round <= 7; ++round) {
    const timing with_messages = fft.run(plain), with_futures = fft.run(ours);
    if (round == 0 || world.rank() != 0) continue;
    std::printf("FFT on %zu ranks, GFLOP/s: plain MPI %.3f, futures %.3f\n", ranks, gigaflops / with_messages.total,
                gigaflops / with_futures.total);
    std::printf("FFT's exchanges on %zu ranks, ms: plain MPI %.2f, futures %.2f\n", ranks,
                1e3 * with_messages.exchanges, 1e3 * with_futures.exchanges);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    compare(argc > 1 ? argv[1] : "22");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "distributed_fft: %s\n", error.what());
    return 1;
  }
}
