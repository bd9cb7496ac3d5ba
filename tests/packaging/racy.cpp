// With an argument, it has a race for spdag::check to find.
#include <spdag/parallel_for.hpp>
#include <vector>

int main(int argc, char** /*argv*/) {
  std::vector<int> cells(100);
  spdag::parallel_for(0, 100, [&](int i) { cells.begin()[argc > 1 ? i / 2 : i] = i; });
  return cells[0] > 1 ? 1 : 0;
}
