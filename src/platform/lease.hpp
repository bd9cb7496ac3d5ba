// Lets threads take turns at work that may run the loader, such as starting a thread or loading the topology.
//
// A lock would not do. Its holder could be waiting for the loader's lock, while a plugin's constructor holds that and
// waits for ours. A lease expires: a thread that has waited half a second for one holder takes the lease from it. So it
// only saves doing the work twice, and the work must be correct when two threads are in it at once.
#pragma once

#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Holds the process's one lease until it is destroyed, or until another thread takes it. It orders no memory.
class loader_lease {
 public:
  loader_lease() noexcept;
  loader_lease(const loader_lease&) = delete;
  loader_lease& operator=(const loader_lease&) = delete;
  ~loader_lease();

 private:
  int ticket_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
