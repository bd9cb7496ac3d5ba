// Spends its time in tasks of one phase, which a profiler should blame.
#include <spdag/spdag.hpp>

namespace {

volatile int returns = 0;

[[gnu::noinline]] void leaf() {
  for (int i = 0; i < 200'000; ++i) returns = i;
}

[[gnu::noinline]] void looping_phase() {
  spdag::parallel_for(0, 1000, [](int) { leaf(); });
  returns = 0;
}

}  // namespace

int main() { spdag::scheduler(1).run(looping_phase); }
