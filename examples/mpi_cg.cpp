// Solves Poisson's equation on a square by conjugate gradients. Each rank has a band of rows: coarrays carry the rows
// at its edges, parallel loops do the arithmetic, and the program's own MPI_Allreduce adds up the dot products.
#include <cmath>
#include <cstdio>
#include <spdag/mpi.hpp>
#include <spdag/spdag.hpp>

#include "support/command_line.hpp"

namespace {

namespace mpi = spdag::mpi;

class band {
 public:
  band(const mpi::team& world, std::size_t its_side)
      : side(its_side),
        first_row(start_of(world.rank(), world)),
        cells((start_of(world.rank() + 1, world) - first_row) * side),
        above_(world.rank() - 1),
        below_(world.rank() + 1 < world.size() ? world.rank() + 1 : -1),
        halo_(world, 2 * side),
        arrived_(world) {}

  /// out = A v, for the five-point Laplacian. A dot product must come between two calls, so that no neighbour
  /// overwrites a halo that is still being read.
  void apply(const std::vector<double>& v, std::vector<double>& out) {
    if (above_ >= 0) halo_.put_async(above_, side, v.data(), side);
    if (below_ >= 0) halo_.put_async(below_, 0, &v[cells - side], side);
    for (const int neighbour : {above_, below_}) {
      if (neighbour >= 0) arrived_.notify(neighbour);
    }
    arrived_.wait((above_ >= 0 ? 1U : 0U) + (below_ >= 0 ? 1U : 0U));
    const double* halo = halo_.local();
    spdag::parallel_for(0, cells, [&](std::size_t i) {
      const std::size_t column = i % side;
      const double up = i >= side ? v[i - side] : halo[column],
                   down = i + side < cells ? v[i + side] : halo[side + column];
      out[i] = 4 * v[i] - up - down - (column > 0 ? v[i - 1] : 0) - (column + 1 < side ? v[i + 1] : 0);
    });
  }

  const std::size_t side, first_row, cells;

 private:
  std::size_t start_of(int rank, const mpi::team& world) const {
    return side * static_cast<std::size_t>(rank) / static_cast<std::size_t>(world.size());
  }

  int above_, below_;
  mpi::coarray<double> halo_;
  mpi::event arrived_;
};

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  double total = spdag::parallel_reduce(0, a.size(), 0.0, [&](std::size_t i) { return a[i] * b[i]; }, std::plus<>());
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return total;
}

int solve(std::size_t side) {
  const mpi::team world;
  if (side < static_cast<std::size_t>(world.size()))
    throw example::bad_argument("SIDE must be at least the number of ranks");
  band own(world, side);

  // The right-hand side comes from a known solution, so that the error can be measured.
  std::vector<double> exact(own.cells), x(own.cells), residual(own.cells), image(own.cells);
  spdag::parallel_for(0, own.cells, [&](std::size_t i) {
    exact[i] = std::sin(0.001 * static_cast<double>(own.first_row * side + i + 1));
  });
  own.apply(exact, residual);
  std::vector<double> direction = residual;
  double norm = dot(residual, residual);
  int iterations = 0;
  for (const double goal = 1e-22 * norm; norm > goal; ++iterations) {
    own.apply(direction, image);
    const double step = norm / dot(direction, image);
    spdag::parallel_for(0, own.cells, [&](std::size_t i) {
      x[i] += step * direction[i];
      residual[i] -= step * image[i];
    });
    const double previous = std::exchange(norm, dot(residual, residual));
    spdag::parallel_for(0, own.cells,
                        [&](std::size_t i) { direction[i] = residual[i] + norm / previous * direction[i]; });
  }

  spdag::parallel_for(0, own.cells, [&](std::size_t i) { x[i] -= exact[i]; });
  const double error = std::sqrt(dot(x, x) / dot(exact, exact));
  if (world.rank() == 0)
    std::printf("%zu unknowns on %d ranks: %d iterations, relative error %.1e\n", side * side, world.size(), iterations,
                error);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  std::size_t side = 256;
  example::command_line line("mpi_cg", "[SIDE]\nSolves Poisson's equation on a grid of SIDE by SIDE, on all ranks.");
  line.operand(example::number("SIDE", side, 1, 20'000));
  return line.run(argc, argv, [&] { return solve(side); });
}
