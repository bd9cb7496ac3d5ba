// For a task pool that is being observed: the point at which each queued task was forked, by the address of its slot.
#pragma once

#include <mutex>
#include <thread>
#include <unordered_map>

#include "observer/observer.hpp"
#include "platform/spin_lock.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class pool_points {
 public:
  explicit pool_points(dag_point& whole_pool) noexcept : whole_pool_(whole_pool) {}

  void put(const void* slot, point_ptr start) noexcept {
    const std::lock_guard guard(lock_);
    try {
      points_.insert_or_assign(slot, std::move(start));
    } catch (const std::bad_alloc&) {
      has_lost_ = true;
      whole_pool_.note_loss();
    }
  }

  /// It may have to wait, since a thief can seize a task between its enq's store and its put.
  point_ptr take(const void* slot) noexcept {
    for (;; std::this_thread::yield()) {
      const std::lock_guard guard(lock_);
      if (auto found = points_.extract(slot)) return std::move(found.mapped());
      if (has_lost_) return nullptr;
    }
  }

 private:
  dag_point& whole_pool_;
  spin_lock lock_;
  std::unordered_map<const void*, point_ptr> points_;
  bool has_lost_ = false;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
