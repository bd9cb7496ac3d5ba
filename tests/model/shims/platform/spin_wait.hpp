// Stands in for the shipped header. The model has no clock, so a wait may end at any moment.
#pragma once

#include <chrono>
#include <spdag/version.hpp>

#include "checker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

inline void yield_processor() noexcept { model::pause(); }

template <class Condition>
bool spin_until(Condition condition, std::chrono::nanoseconds /*limit*/) noexcept {
  if (model::choose(2) == 0) model::pause();
  return condition();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
