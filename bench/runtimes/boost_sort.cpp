// Boost.Sort's parallel sorts, which start their own threads at each call.
#include <boost/sort/block_indirect_sort/block_indirect_sort.hpp>

#include "entry.hpp"
#include "workloads/algorithms.hpp"

namespace bench {
namespace {

void sort_keys(sort& work, const settings& given) {
  boost::sort::block_indirect_sort(work.keys.begin(), work.keys.end(), given.workers);
}

void sort_words(sort_strings& work, const settings& given) {
  boost::sort::block_indirect_sort(work.words.begin(), work.words.end(), given.workers);
}

const runtime_info info{"boost", role::rival, [](unsigned) {}, nullptr};
const registration entries({make_entry<sort>(info, sort_keys), make_entry<sort_strings>(info, sort_words)});

}  // namespace
}  // namespace bench
