// For a task pool under a recording: where in the dag each queued task was made, by the address of its slot.
#pragma once

#include <mutex>
#include <thread>

#include "profile/recording.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class pool_paths {
 public:
  explicit pool_paths(strand& caller) noexcept : whole_pool(caller) {}

  void put(const void* slot, position at) noexcept {
    const std::lock_guard guard(lock_);
    try {
      positions_.insert_or_assign(slot, std::move(at));
    } catch (const std::bad_alloc&) {
      whole_pool.whole.ran_out_of_memory = true;
    }
  }

  /// A thief may have seized the task between its enq's store and its put.
  position take(const void* slot) noexcept {
    for (; !whole_pool.whole.ran_out_of_memory; std::this_thread::yield()) {
      const std::lock_guard guard(lock_);
      if (auto found = positions_.extract(slot)) return std::move(found.mapped());
    }
    return whole_pool.origin;
  }

  junction whole_pool;

 private:
  spin_lock lock_;
  std::unordered_map<const void*, position> positions_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
