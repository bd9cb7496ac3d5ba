// Chooses the elements from which a sort estimates its input. It needs no seed, so every run chooses alike.
#pragma once

#include <cstddef>
#include <cstdint>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Scattered positions below a size, which depend on that size alone.
class sampler {
 public:
  explicit sampler(std::ptrdiff_t size) noexcept : size_(static_cast<std::uint64_t>(size)), seed_(size_) {}

  std::ptrdiff_t operator()() noexcept {
    seed_ = seed_ * 6364136223846793005U + 1442695040888963407U;  // Knuth's MMIX generator.
    return static_cast<std::ptrdiff_t>((seed_ >> 16) % size_);
  }

 private:
  std::uint64_t size_, seed_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
