#pragma once

#include <atomic>
#include <cstdint>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// What cancels the tasks of a scope. It knows its *audience*: the workers that have run such a task, and so have to be
/// told. Both are in one word, since the flag may be destroyed as soon as it is seen to be set.
class cancel_flag {
 public:
  /// A set of workers, as worker_table::group_of gives them. It never has the highest bit.
  using audience = std::uint64_t;

  static constexpr audience everyone = ~audience{0} >> 1;

  cancel_flag() noexcept = default;
  /// With `everyone`, a worker can enter the flag's scope without a word, and a cancel disturbs them all.
  explicit cancel_flag(audience from_the_start) noexcept : word_(from_the_start) {}

  bool is_set() const noexcept { return (word_ & set_bit) != 0; }
  audience listeners() const noexcept { return word_ & ~set_bit; }

  /// Returns the audience at that moment.
  audience set() noexcept { return word_.fetch_or(set_bit) & ~set_bit; }

  /// For a flag that is used again. A task that has seen it set may go on as if it were.
  void clear() noexcept { word_.fetch_and(~set_bit); }

  /// True if the flag was set already, and had a listener before.
  bool add_listener(audience group) const noexcept {
    const std::uint64_t seen = word_;
    return ((seen & group) != 0 ? seen : word_.fetch_or(group)) > set_bit;
  }

 private:
  static constexpr std::uint64_t set_bit = std::uint64_t{1} << 63;

  mutable std::atomic<std::uint64_t> word_{0};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
