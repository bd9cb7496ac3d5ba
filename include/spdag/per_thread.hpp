#pragma once

/// @addtogroup topic_loops

#include <spdag/detail/hide_macros.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <iterator>
#include <memory>
#include <spdag/dag/snzi.hpp>
#include <spdag/detail/checked.hpp>
#include <spdag/detail/config.hpp>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Differs between any two live threads.
SPDAG_API std::uintptr_t thread_key() noexcept;

}  // namespace detail

/// A T for each thread that asks for one, worker or not. They last as long as this object, and a new thread may inherit
/// that of one that has ended.
template <class T>
class per_thread {
  static constexpr unsigned bucket_bits = 6;

  struct slot;
  using bucket_table = std::array<std::atomic<slot*>, std::size_t{1} << bucket_bits>;

  template <class Value>
  class basic_iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = Value*;
    using reference = Value&;

    basic_iterator() noexcept = default;

    Value& operator*() const noexcept { return at_->value; }
    Value* operator->() const noexcept { return std::addressof(at_->value); }
    basic_iterator& operator++() noexcept {
      at_ = at_->next_in_bucket;
      find_slot();
      return *this;
    }
    basic_iterator operator++(int) noexcept { return std::exchange(*this, ++basic_iterator(*this)); }
    friend bool operator==(basic_iterator a, basic_iterator b) noexcept { return a.at_ == b.at_; }
    friend bool operator!=(basic_iterator a, basic_iterator b) noexcept { return a.at_ != b.at_; }

   private:
    friend class per_thread;
    explicit basic_iterator(const bucket_table& buckets) noexcept : buckets_(&buckets) { find_slot(); }

    void find_slot() noexcept {
      while (at_ == nullptr && next_bucket_ < buckets_->size()) at_ = (*buckets_)[next_bucket_++];
    }

    const bucket_table* buckets_ = nullptr;
    std::size_t next_bucket_ = 0;
    slot* at_ = nullptr;
  };

 public:
  /// A forward iterator over the threads' values.
  using iterator = basic_iterator<T>;
  /// A forward iterator that only reads the threads' values.
  using const_iterator = basic_iterator<const T>;

  /// Gives each thread a value-initialised T, when it first calls local().
  per_thread() : per_thread([] { return T(); }) {}

  /// Gives each thread the result of `factory()`, when it first calls local(). It keeps one copy of `factory`, which
  /// several threads may call at once.
  template <class Factory, class = std::enable_if_t<std::is_invocable_v<const std::decay_t<Factory>&>>>
  explicit per_thread(Factory&& factory)
      : make_([shared = std::make_shared<const std::decay_t<Factory>>(std::forward<Factory>(factory))] {
          return new slot(*shared);
        }) {
    detail::note_private(&buckets_, sizeof buckets_);
  }

  per_thread(const per_thread&) = delete;
  per_thread& operator=(const per_thread&) = delete;
  /// Destroys every thread's value, on the calling thread. No thread may still be using one.
  ~per_thread() {
    for (iterator each = begin(); each != end();) delete each++.at_;
    detail::note_reuse(&buckets_, sizeof buckets_);
  }

  /// Returns the calling thread's value, which is made on first use. Other tasks may run on the thread during a fork,
  /// loop or wait, so do not keep scratch in it across one. Throws std::bad_alloc, or what the factory throws.
  T& local() {
    const std::uintptr_t key = detail::thread_key();
    slot* found = find(key);
    return (SPDAG_LIKELY(found != nullptr) ? found : add(key))->value;
  }

  /// Begins a visit of the values made so far, in no particular order. Their threads must have finished with them.
  iterator begin() noexcept { return iterator(buckets_); }
  /// Returns the position after the last value.
  iterator end() noexcept { return {}; }
  /// Begins a visit that only reads the values. Their threads must have finished with them.
  const_iterator begin() const noexcept { return const_iterator(buckets_); }
  /// Returns the position after the last value.
  const_iterator end() const noexcept { return {}; }

 private:
  struct slot {
    template <class Factory>
    explicit slot(const Factory& factory) : value(factory()) {}

    std::uintptr_t key = 0;
    slot* next_in_bucket = nullptr;
    alignas(detail::cache_line) alignas(T) T value;  // Apart from the links, which other threads read.
  };

  std::atomic<slot*>& bucket_of(std::uint64_t key) noexcept {
    return buckets_[key * 0x9e3779b97f4a7c15 >> (64 - bucket_bits)];
  }

  slot* find(std::uintptr_t key) noexcept {
    slot* each = bucket_of(key);
    while (each != nullptr && each->key != key) each = each->next_in_bucket;
    return each;
  }

  SPDAG_COLD slot* add(std::uintptr_t key) {
    std::unique_ptr<slot> fresh(make_());
    detail::note_private(fresh.get(), sizeof(slot));
    // A factory that forks or waits may have let another task on this thread get here first.
    if (slot* found = find(key)) return found;
    fresh->key = key;
    while (!bucket_of(key).compare_exchange_weak(fresh->next_in_bucket, fresh.get())) {
    }
    return fresh.release();
  }

  std::function<slot*()> make_;
  bucket_table buckets_{};
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
