// A stable merge sort with a parallel merge, between the range and one buffer.
//
// Invariant: each step leaves all its elements at its destination, also when it ends in an exception. So neither a
// comparison that throws nor a cancellation loses an element.
#pragma once

#include <algorithm>
#include <memory>
#include <spdag/fork_join.hpp>
#include <spdag/parallel_for.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// A range's elements, moved into new memory in parallel.
template <class T>
class SPDAG_PER_MODE sort_buffer {
 public:
  explicit sort_buffer(std::ptrdiff_t size)
      : size_(size),
        is_built_(static_cast<std::size_t>((size + block - 1) / block)),
        data_(std::allocator<T>().allocate(static_cast<std::size_t>(size))) {}
  sort_buffer(const sort_buffer&) = delete;
  sort_buffer& operator=(const sort_buffer&) = delete;
  ~sort_buffer() {
    for_each_built([this](std::ptrdiff_t lo, std::ptrdiff_t hi) { std::destroy(data_ + lo, data_ + hi); });
    std::allocator<T>().deallocate(data_, static_cast<std::size_t>(size_));
  }

  /// If it throws, it has moved the elements back.
  template <class Iterator>
  T* take(Iterator first) {
    SPDAG_TRY {
      parallel_for(0, is_built_.size(), [&](std::size_t index) {
        const std::ptrdiff_t lo = static_cast<std::ptrdiff_t>(index) * block;
        std::uninitialized_move(first + lo, first + std::min(lo + block, size_), data_ + lo);
        is_built_[index] = 1;
      });
    }
    SPDAG_CATCH(...) {
      for_each_built([&](std::ptrdiff_t lo, std::ptrdiff_t hi) { std::move(data_ + lo, data_ + hi, first + lo); });
      SPDAG_RETHROW;
    }
    return data_;
  }

 private:
  static constexpr std::ptrdiff_t block = 4096;

  template <class Visit>
  void for_each_built(Visit visit) {
    for (std::ptrdiff_t lo = 0; lo < size_; lo += block) {
      if (is_built_[static_cast<std::size_t>(lo / block)] != 0) visit(lo, std::min(lo + block, size_));
    }
  }

  std::ptrdiff_t size_;
  std::vector<char> is_built_;
  T* data_;
};

template <class Iterator, class Less>
class SPDAG_PER_MODE merge_sort {
 public:
  static void run(Iterator first, Iterator last, const Less& less) {
    const merge_sort self(less);
    const std::ptrdiff_t size = last - first;
    if (size <= shortest_merge) return self.insertion_sort(first, last);
    start_construct([&] {
      sort_buffer<value> buffer(size);
      self.sort(buffer.take(first), first, size, true);
    });
  }

 private:
  using value = typename std::iterator_traits<Iterator>::value_type;
  static constexpr std::ptrdiff_t shortest_merge = 8, shortest_parallel_merge = 4096;

  explicit merge_sort(const Less& less) noexcept : less_(less) {}

  /// Runs `step(false)` and `step(true)` in parallel. After a failure, calls `skip` for each that never began.
  template <class Step, class Skip>
  static void both(const Step& step, const Skip& skip) {
    bool began_first = false, began_second = false;
    SPDAG_TRY {
      fork_join(
          [&] {
            began_first = true;
            step(false);
          },
          [&] {
            began_second = true;
            step(true);
          });
    }
    SPDAG_CATCH(...) {
      if (!began_first) skip(false);
      if (!began_second) skip(true);
      SPDAG_RETHROW;
    }
  }

  template <class At>
  void insertion_sort(At first, At last) const {
    for (At next = first; next != last; ++next) {
      At spot = next;
      while (spot != first && less_(*next, spot[-1])) --spot;
      if (spot == next) continue;
      value held = std::move(*next);
      for (At hole = next; hole != spot; --hole) *hole = std::move(hole[-1]);
      *spot = std::move(held);
    }
  }

  /// Sorts the elements at `here`, and leaves them there or at `there`.
  template <class There>
  void sort(value* here, There there, std::ptrdiff_t size, bool ends_there) const {
    const std::ptrdiff_t half = size / 2;
    if (size <= shortest_merge) {
      if (!ends_there) return insertion_sort(here, here + size);
      return insertion_sort(there, std::move(here, here + size, there));
    }
    SPDAG_TRY {
      both(
          [&](bool second) {
            second ? sort(here + half, there + half, size - half, !ends_there) : sort(here, there, half, !ends_there);
          },
          [&](bool second) {
            if (!ends_there)
              std::move(here + (second ? half : 0), here + (second ? size : half), there + (second ? half : 0));
          });
    }
    SPDAG_CATCH(...) {
      if (ends_there) std::move(here, here + size, there);
      if (!ends_there) std::move(there, there + size, here);
      SPDAG_RETHROW;
    }
    ends_there ? merge(here, here + half, here + half, here + size, there)
               : merge(there, there + half, there + half, there + size, here);
  }

  template <class From, class To>
  void merge(From a, From a_end, From b, From b_end, To out) const {
    const auto move_unmerged = [&] { std::move(b, b_end, std::move(a, a_end, out)); };
    From a_middle = a + (a_end - a) / 2, b_middle = b + (b_end - b) / 2;
    SPDAG_TRY {
      if ((a_end - a) + (b_end - b) < shortest_parallel_merge) {
        merge_heads(a, a_end, b, b_end, out);
        a_middle = a_end;
        b_middle = b_end;
      } else if (a_end - a > b_end - b) {
        b_middle = std::partition_point(b, b_end, [&](auto&& each) { return less_(each, *a_middle); });
      } else {
        a_middle = std::partition_point(a, a_end, [&](auto&& each) { return !less_(*b_middle, each); });
      }
    }
    SPDAG_CATCH(...) {
      move_unmerged();
      SPDAG_RETHROW;
    }
    if (a_middle == a_end && b_middle == b_end) return move_unmerged();
    const To out_middle = out + ((a_middle - a) + (b_middle - b));
    both(
        [&](bool second) {
          second ? merge(a_middle, a_end, b_middle, b_end, out_middle) : merge(a, a_middle, b, b_middle, out);
        },
        [&](bool second) {
          second ? std::move(b_middle, b_end, std::move(a_middle, a_end, out_middle))
                 : std::move(b, b_middle, std::move(a, a_middle, out));
        });
  }

  /// Merges until one input runs out, with no branch on the data.
  template <class From, class To>
  SPDAG_INLINE void merge_heads(From& a, From a_end, From& b, From b_end, To& out) const {
    if (a == a_end || b == b_end || !less_(*b, a_end[-1])) return;
    for (; a != a_end && b != b_end; ++out) {
      const bool takes_b = static_cast<bool>(less_(*b, *a));
      *out = std::move(*(takes_b ? b : a));
      b += static_cast<std::ptrdiff_t>(takes_b);
      a += static_cast<std::ptrdiff_t>(!takes_b);
    }
  }

  const Less& less_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
