// Memory for many small things that all end together, such as the parts of a graph.
//
// Invariant: nothing that has been handed out ever moves, and no byte is touched before it is used. So growing costs
// no copying, and room that is never used costs no page fault.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <memory>
#include <new>
#include <spdag/detail/config.hpp>
#include <type_traits>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Hands out parts of chunks, and frees the chunks when it is destroyed. It destroys nothing that lies in them.
class arena {
 public:
  arena() noexcept = default;
  arena(const arena&) = delete;
  arena& operator=(const arena&) = delete;
  ~arena() {
    while (newest_ != nullptr) ::operator delete(std::exchange(newest_, newest_->older));
  }

  /// Throws std::bad_alloc.
  void* allocate(std::size_t size, std::size_t alignment) {
    assert(size > 0);
    void* found = current_.take(size, alignment);
    return SPDAG_LIKELY(found != nullptr) ? found : allocate_chunk(size, alignment);
  }

 private:
  static constexpr std::size_t smallest_chunk = std::size_t{1} << 10, largest_chunk = std::size_t{1} << 20;

  struct chunk {
    chunk* older;
  };

  struct room {
    void* take(std::size_t size, std::size_t alignment) noexcept {
      if (std::align(alignment, size, start, length) == nullptr) return nullptr;
      length -= size;
      return std::exchange(start, static_cast<char*>(start) + size);
    }

    void* start = nullptr;
    std::size_t length = 0;
  };

  SPDAG_COLD void* allocate_chunk(std::size_t size, std::size_t alignment) {
    const std::size_t length = std::max(size + alignment, next_length_);
    newest_ = ::new (::operator new(sizeof(chunk) + length)) chunk{newest_};
    next_length_ = std::min(2 * next_length_, largest_chunk);
    room fresh{newest_ + 1, length};
    void* found = fresh.take(size, alignment);
    assert(found != nullptr);
    // A large request may leave less of its own chunk than there is of the last.
    if (fresh.length > current_.length) current_ = fresh;
    return found;
  }

  room current_;
  chunk* newest_ = nullptr;
  std::size_t next_length_ = smallest_chunk;
};

/// A growing array in an arena, of fewer than 2^31 elements. Each segment is twice as long as the one before.
template <class T>
class arena_array {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  std::size_t size() const noexcept { return size_; }

  /// Makes room for `count` more elements. Throws std::bad_alloc.
  void make_room(std::size_t count, arena& memory) {
    while (SPDAG_UNLIKELY(size_ + count > start_of(segment_count_))) {
      assert(segment_count_ < segments_.size());
      segments_[segment_count_] = static_cast<T*>(memory.allocate(sizeof(T) * length_of(segment_count_), alignof(T)));
      ++segment_count_;
    }
  }

  /// Only after make_room.
  void push_back(const T& value) noexcept {
    assert(size_ < start_of(segment_count_));
    ::new (static_cast<void*>(address_of(size_++))) T(value);
  }

  const T& operator[](std::size_t index) const noexcept {
    assert(index < size_);
    return *address_of(index);
  }

  /// Visits the elements in order, more quickly than indexing would.
  template <class Visit>
  SPDAG_INLINE void for_each(Visit visit) const {
    for (std::size_t segment = 0; start_of(segment) < size_; ++segment) {
      const T* const last = segments_[segment] + std::min(length_of(segment), size_ - start_of(segment));
      for (const T* each = segments_[segment]; each != last; ++each) visit(*each);
    }
  }

 private:
  static constexpr std::size_t first_length = 16;

  static constexpr std::size_t length_of(std::size_t segment) noexcept { return first_length << segment; }
  static constexpr std::size_t start_of(std::size_t segment) noexcept { return length_of(segment) - first_length; }

  T* address_of(std::size_t index) const noexcept {
    const auto segment = static_cast<std::size_t>(63 - __builtin_clzll(index / first_length + 1));
    return segments_[segment] + (index - start_of(segment));
  }

  std::size_t size_ = 0;
  std::size_t segment_count_ = 0;
  std::array<T*, 28> segments_{};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
