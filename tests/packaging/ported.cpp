// A program for oneTBB, which knows of spdag only to show that it runs there.
#include <tbb/concurrent_vector.h>
#include <tbb/parallel_for.h>

#include <cstdio>
#include <spdag/profile.hpp>

int main() {
  tbb::concurrent_vector<int> seen;
  const spdag::profile found = spdag::record([&] { tbb::parallel_for(0, 42, [&](int i) { seen.push_back(i); }); });
  std::printf("%zu\n", found.span() < found.work() ? seen.size() : 0);
}
