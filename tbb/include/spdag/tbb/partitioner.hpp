// The partitioners, and how far each has a range split.
#pragma once

#include <oneapi/tbb/blocked_range.h>
#include <spdag/fork_join.hpp>
#include <spdag/tbb/task_arena.hpp>
#include <spdag/tbb/task_group.hpp>

namespace tbb {
inline namespace spdag_v1 {

class simple_partitioner {};
class auto_partitioner {};
class static_partitioner {};

/// As auto_partitioner. spdag gives a repeated loop's parts to the same workers without being told.
class affinity_partitioner {
 public:
  affinity_partitioner() noexcept = default;
  affinity_partitioner(const affinity_partitioner&) = delete;
  affinity_partitioner& operator=(const affinity_partitioner&) = delete;
};

namespace impl {

template <class T>
inline constexpr bool is_partitioner_v =
    std::is_same_v<T, simple_partitioner> || std::is_same_v<T, auto_partitioner> ||
    std::is_same_v<T, static_partitioner> || std::is_same_v<T, affinity_partitioner>;

/// The optional last arguments of an algorithm: a partitioner, and then a context.
template <class... Options>
struct option_list {
  static constexpr bool is_valid = sizeof...(Options) == 0;
  using partitioner = void;
};

template <class Last>
struct option_list<Last> {
  static constexpr bool is_valid = std::is_same_v<Last, task_group_context&> || is_partitioner_v<std::decay_t<Last>>;
  using partitioner = std::decay_t<Last>;
};

template <class First>
struct option_list<First, task_group_context&> {
  static constexpr bool is_valid = is_partitioner_v<std::decay_t<First>>;
  using partitioner = std::decay_t<First>;
};

template <class... Options>
using if_options = std::enable_if_t<option_list<Options...>::is_valid>;

template <class Partitioner, class... Options>
inline constexpr bool uses_v = std::is_same_v<Partitioner, typename option_list<Options...>::partitioner>;

inline task_group_context* context_among() noexcept { return nullptr; }

template <class First, class... Rest>
task_group_context* context_among([[maybe_unused]] First& first, Rest&... rest) noexcept {
  if constexpr (std::is_same_v<First, task_group_context>) {
    return &first;
  } else {
    return context_among(rest...);
  }
}

/// How many pieces a range may yet be split into.
class allowance {
 public:
  template <class... Options>
  static allowance first(std::size_t pieces_for_each_worker = 16) {
    if (uses_v<static_partitioner, Options...>) return {spdag::worker_count(), false};
    // The race checker can tell apart only what is split apart.
    if (uses_v<simple_partitioner, Options...> || spdag::detail::is_checked) return {unlimited, false};
    const std::size_t workers = spdag::worker_count();
    return {workers > 1 ? pieces_for_each_worker * workers : 1, true};
  }

  template <class Range>
  bool splits(const Range& range) const {
    return pieces_ > 1 && range.is_divisible();
  }

  /// Leaves the lower part in `range`, and gives the upper one.
  template <class Range>
  Range split_off(Range& range) const {
    if constexpr (std::is_constructible_v<Range, Range&, proportional_split&>) {
      if (proportional_split parts(lower().pieces_, upper(false).pieces_); parts.left() != parts.right())
        return Range(range, parts);
    }
    return Range(range, split());
  }

  allowance lower() const noexcept { return {pieces_ == unlimited ? pieces_ : pieces_ - pieces_ / 2, adapts_}; }

  /// A steal shows that workers are idle, so what is stolen is split finer.
  allowance upper(bool is_stolen) const noexcept {
    constexpr std::size_t least_after_steal = 8;
    if (pieces_ == unlimited) return *this;
    return {is_stolen && adapts_ ? std::max(pieces_ / 2, least_after_steal) : pieces_ / 2, adapts_};
  }

 private:
  static constexpr std::size_t unlimited = SIZE_MAX;

  allowance(std::size_t pieces, bool adapts) noexcept : pieces_(pieces), adapts_(adapts) {}

  std::size_t pieces_;
  bool adapts_;
};

/// Differs between any two threads, and is cheaper than std::this_thread::get_id().
inline const void* thread_mark() noexcept { return &spdag::detail::this_worker(); }

}  // namespace impl

}  // namespace spdag_v1
}  // namespace tbb
