// The order in which one thread looks at the priorities: highest first, except that a priority which has been passed
// over for many turns is *favoured* for one, and goes ahead of whichever had the last.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <spdag/priority.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

class precedence {
 public:
  /// So a lower priority gets one turn in 16.
  static constexpr unsigned char most_turns_denied = 15;

  std::array<priority, 3> order() const noexcept {
    std::array all{priority::high, priority::normal, priority::low};
    if (favoured_) std::rotate(&all[place_of(ahead_of_)], &all[place_of(*favoured_)], &all[place_of(*favoured_)] + 1);
    return all;
  }

  bool favours(priority level) const noexcept { return favoured_ == level; }
  void end_favour() noexcept { favoured_.reset(); }

  /// Says that the thread was there for that priority to take, whether or not it had any work.
  void note_offer(priority level) noexcept { turns_denied_[place_of(level)] = 0; }

  void end_turn(priority winner) noexcept {
    end_favour();
    ahead_of_ = winner;
    for (const priority level : {priority::normal, priority::low}) {
      unsigned char& denied = turns_denied_[place_of(level)];
      if (level >= winner) continue;
      if (denied < most_turns_denied) ++denied;
      if (denied == most_turns_denied && !favoured_) favoured_ = level;
    }
  }

 private:
  static std::size_t place_of(priority level) noexcept { return 2 - static_cast<std::size_t>(level); }

  std::array<unsigned char, 3> turns_denied_{};
  std::optional<priority> favoured_;
  priority ahead_of_ = priority::high;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
