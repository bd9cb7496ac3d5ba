#include <cstdio>
#include <spdag/mpi.hpp>

int main() {
  const spdag::mpi::team world;
  std::printf("%d\n", spdag::mpi::execute_tasks(world, [](auto& /*pool*/, int half) { return 2 * half; }, 21));
}
