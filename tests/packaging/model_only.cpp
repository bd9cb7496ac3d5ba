// A user of the model alone, who links no runtime.
#include <cstdio>
#include <spdag/dag/incounter_policy.hpp>
#include <spdag/dag/sp_vertex.hpp>

int main() {
  try {
    spdag::dag::incounter_policy::dynamic(2);
  } catch (const std::invalid_argument&) {
    std::puts("refused");
  }
}
