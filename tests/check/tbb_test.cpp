// The checker on code that was written for oneTBB.
#include <tbb/tbb.h>

#include <execution>

#include "check/verdict.hpp"

namespace checked {
namespace {

RACY(tbb_loop, "tbb_test.cpp:[0-9]+.*tbb_test.cpp:[0-9]+.*parallel in") {
  tbb::parallel_for(0, 1000, [](int i) { i / 2 == 300 ? void(++value) : void(); });
}

RACY(tbb_group_in_an_arena, "checked::value") {
  tbb::task_arena(2).execute([] {
    tbb::task_group group;
    group.run([] { ++value; });
    group.run_and_wait([] { ++value; });
  });
}

CLEAN(tbb_idioms) {
  tbb::enumerable_thread_specific<std::vector<int>> kept;
  tbb::parallel_for(0, 4, [&](int i) {
    std::vector<int> keys(2000, i);
    std::sort(std::execution::par, keys.begin(), keys.end());
    tbb::task_group group;
    group.run([&] { kept.local().push_back(std::reduce(std::execution::par, keys.begin(), keys.end())); });
    group.wait();
  });
  require(kept.size() <= 2 && !kept.begin()->empty());
}

}  // namespace
}  // namespace checked
