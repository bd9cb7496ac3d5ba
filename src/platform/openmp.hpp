// Asks the process's OpenMP runtime, if it has one, where it binds threads. spdag does not link to OpenMP.
#pragma once

#include <spdag/version.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// A *place* is a set of CPUs to which OpenMP binds a thread. Both lists are in ascending order.
struct openmp_places {
  std::vector<int> first;  ///< The CPUs of the main thread's place.
  std::vector<int> all;    ///< The CPUs of every place.
};

/// Empty unless a runtime has started and has been told to bind. No thread's mask changes. It may run the loader.
openmp_places find_openmp_places();

}  // namespace detail
}  // namespace v1
}  // namespace spdag
