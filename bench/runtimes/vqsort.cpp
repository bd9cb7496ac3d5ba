// Highway's vectorised quicksort. It sorts only numbers, and uses one thread however many workers are asked for.
#include <hwy/contrib/sort/vqsort.h>

#include "entry.hpp"
#include "workloads/algorithms.hpp"

namespace bench {
namespace {

void run(sort& work, const settings& /*given*/) {
  const hwy::Sorter sorter;
  sorter(work.keys.data(), work.keys.size(), hwy::SortAscending());
}

const registration entries({make_entry<sort>({"vqsort", role::rival, [](unsigned) {}, nullptr}, run)});

}  // namespace
}  // namespace bench
