#pragma once

#include <chrono>

#include "platform/processor.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Spins until `answered()`. False if the owner has stayed silent for so long that the thief should seize. The wait is
/// a few times the cost of a seizure, which also bounds how often one thief can interrupt the whole process.
template <class Answered>
bool await_answer(Answered answered) noexcept {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(10);
  while (!answered()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    relax();
  }
  return true;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
