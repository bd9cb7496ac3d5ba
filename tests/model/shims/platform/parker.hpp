// Stands in for the shipped header. A thread that nobody unparks stays blocked, which the checker calls a deadlock.
#pragma once

#include <spdag/version.hpp>

#include "checker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class parker {
 public:
  void park() noexcept {
    model::reach("parked");
    notified_.wait_while(0, model::site::here());
    notified_.exchange(0, std::memory_order_seq_cst, model::site::here());
  }

  void unpark() noexcept {
    notified_.exchange(1, std::memory_order_seq_cst, model::site::here());
    notified_.wake_all(model::site::here());
  }

 private:
  model::word notified_{0, model::site::here()};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
