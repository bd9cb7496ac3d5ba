// A tiled Cholesky factorisation. The loops are those of the serial algorithm. Each step says which tiles it reads and
// writes, and dataflow works out from that which steps can run at once.
#include <iostream>
#include <spdag/spdag.hpp>

#include "support/command_line.hpp"
#include "support/tiled_matrix.hpp"

namespace {

using spdag::reads;
using spdag::writes;

void factorise(example::tiled_matrix& a) {
  spdag::dataflow([&](spdag::task_flow& flow) {
    // A task runs after the loops have moved on, so it takes copies of their counters.
    for (std::size_t k = 0; k < a.tiles(); ++k) {
      flow.add("potrf", writes(a(k, k)), [&a, k] { potrf(a(k, k)); });
      for (std::size_t i = k + 1; i < a.tiles(); ++i)
        flow.add("trsm", reads(a(k, k)), writes(a(i, k)), [&a, i, k] { trsm(a(k, k), a(i, k)); });
      for (std::size_t i = k + 1; i < a.tiles(); ++i) {
        flow.add("syrk", reads(a(i, k)), writes(a(i, i)), [&a, i, k] { syrk(a(i, k), a(i, i)); });
        for (std::size_t j = k + 1; j < i; ++j)
          flow.add("gemm", reads(a(i, k), a(j, k)), writes(a(i, j)),
                   [&a, i, j, k] { gemm(a(i, k), a(j, k), a(i, j)); });
      }
    }
  });
}

int factorise_and_check(std::size_t tiles, bool draws) {
  constexpr std::size_t side = 64;
  if (tiles == 0) tiles = draws ? 4 : 16;
  example::tiled_matrix a(tiles, side);

  if (draws) {
    spdag::record([&] { factorise(a); }).write_dot(std::cout);
  } else {
    factorise(a);
  }

  const double residual = a.residual();
  (draws ? std::cerr : std::cout) << "order " << a.order() << ", relative residual " << residual << '\n';
  const bool is_accurate = residual < 1e-12;  // False for a NaN too.
  if (!is_accurate) throw std::runtime_error("the residual is too large");
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  bool draws = false;
  std::size_t tiles = 0;
  example::command_line line(
      "cholesky",
      "[--dot] [TILES]\nFactorises a matrix of TILES by TILES tiles (default 16), each 64 by 64, and "
      "checks the residual.\n--dot prints the dag for Graphviz, and makes the default 4.");
  line.flag("dot", draws);
  line.operand(example::number("TILES", tiles, 1, 128));
  return line.run(argc, argv, [&] { return factorise_and_check(tiles, draws); });
}
