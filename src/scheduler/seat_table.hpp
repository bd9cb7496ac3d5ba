#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "scheduler/worker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// A scheduler's workers: one for each of its own threads, and one for each caller that there has been at once. The
/// table only grows, and any thread may read it.
class seat_table {
 public:
  explicit seat_table(core& its_core) noexcept : core_(its_core) {}
  seat_table(const seat_table&) = delete;
  seat_table& operator=(const seat_table&) = delete;
  ~seat_table() {
    for (std::size_t i = 0; i < size(); ++i) (*this)[i].recycle();
  }

  std::size_t size() const noexcept { return size_; }
  worker& operator[](std::size_t index) const noexcept { return *table_.load()[index]; }

  /// A vacant seat, or a new one. Throws std::bad_alloc.
  worker& occupy() {
    for (std::size_t i = 0, seats = size(); i < seats; ++i) {
      worker& seat = (*this)[i];
      if (seat.is_occupied || seat.is_occupied.exchange(true)) continue;
      sanitizer::acquire(&seat.is_occupied);
      return seat;
    }
    return add();
  }

  static void vacate(worker& seat) noexcept {
    sanitizer::release(&seat.is_occupied);
    seat.is_occupied.store(false, std::memory_order_release);  // Pairs with the exchange in occupy.
  }

 private:
  worker& add() {
    const std::lock_guard guard(growth_);
    const std::size_t index = size_;
    if (tables_.empty() || index == tables_.back().size()) {
      std::vector<worker*> larger(2 * index + 8);
      std::copy_n(table_.load(), index, larger.begin());
      table_ = tables_.emplace_back(std::move(larger)).data();
    }
    worker& seat = worker::acquire(core_, static_cast<unsigned>(index));
    tables_.back()[index] = &seat;
    ++size_;
    return seat;
  }

  core& core_;
  std::atomic<worker**> table_{nullptr};
  std::atomic<std::size_t> size_{0};
  std::mutex growth_;
  std::vector<std::vector<worker*>> tables_;  // A reader may still hold an outgrown one.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
