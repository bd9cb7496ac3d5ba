// enumerable_thread_specific and combinable, on spdag::per_thread, for where oneTBB's own cannot be used.
#pragma once

#include <oneapi/tbb/blocked_range.h>
#include <algorithm>
#include <boost/iterator/indirect_iterator.hpp>
#include <functional>
#include <memory>
#include <mutex>
#include <spdag/per_thread.hpp>
#include <spdag/tbb/config.hpp>
#include <thread>
#include <tuple>
#include <vector>

namespace tbb {
inline namespace spdag_v1 {

enum ets_key_usage_type { ets_key_per_instance, ets_no_key };

/// The key's kind is a hint about oneTBB's own storage, and changes no result.
template <class T, class Allocator = std::allocator<T>, ets_key_usage_type = ets_no_key>
class enumerable_thread_specific {
  using element = std::unique_ptr<T, void (*)(T*)>;
  using element_list = std::vector<element>;

 public:
  using value_type = T;
  using reference = T&;
  using const_reference = const T&;
  using pointer = T*;
  using const_pointer = const T*;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using allocator_type = Allocator;
  using iterator = boost::indirect_iterator<typename element_list::const_iterator, T>;
  using const_iterator = boost::indirect_iterator<typename element_list::const_iterator, const T>;
  using range_type = blocked_range<iterator>;
  using const_range_type = blocked_range<const_iterator>;

  enumerable_thread_specific() : make_([](void* room) { ::new (room) T(); }) {}

  /// Each element is the result of a function, or else is constructed from copies of the arguments.
  template <class First, class... Rest,
            class = std::enable_if_t<!std::is_base_of_v<enumerable_thread_specific, std::decay_t<First>>>>
  explicit enumerable_thread_specific(First&& first, Rest&&... rest)
      : make_([kept = std::make_shared<std::tuple<std::decay_t<First>, std::decay_t<Rest>...>>(
                   std::forward<First>(first), std::forward<Rest>(rest)...)](void* room) {
          if constexpr (sizeof...(Rest) == 0 && !std::is_same_v<std::decay_t<First>, T> &&
                        std::is_invocable_v<std::decay_t<First>&>) {
            ::new (room) T(std::get<0>(*kept)());
          } else {
            std::apply([room](auto&... arguments) { ::new (room) T(arguments...); }, *kept);
          }
        }) {}
  explicit enumerable_thread_specific(const T& exemplar)
      : make_([exemplar](void* room) { ::new (room) T(exemplar); }) {}

  enumerable_thread_specific(const enumerable_thread_specific& other) : make_(other.make_), owners_(other.owners_) {
    for (const T& each : other) elements_.push_back(allocate([&](void* room) { ::new (room) T(each); }));
  }
  enumerable_thread_specific(enumerable_thread_specific&& other) : make_(other.make_) {
    swap(other);
  }  // NOLINT(performance-*)
  enumerable_thread_specific& operator=(enumerable_thread_specific other) noexcept {
    swap(other);
    return *this;
  }
  ~enumerable_thread_specific() = default;

  T& local() {
    bool exists = false;
    return local(exists);
  }

  T& local(bool& exists) {
    T*& own = cache_->local();
    exists = true;
    return *(own != nullptr ? own : own = find_or_add(exists));
  }

  size_type size() const {
    const std::lock_guard guard(lock_);
    return elements_.size();
  }
  bool empty() const { return size() == 0; }

  void clear() {
    for (T*& each : *cache_) each = nullptr;
    elements_.clear();
    owners_.clear();
  }

  iterator begin() { return elements_.cbegin(); }
  iterator end() { return elements_.cend(); }
  const_iterator begin() const { return elements_.cbegin(); }
  const_iterator end() const { return elements_.cend(); }
  range_type range(size_type grain = 1) { return {begin(), end(), grain}; }
  const_range_type range(size_type grain = 1) const { return {begin(), end(), grain}; }

  template <class Combine>
  T combine(Combine both) {
    if (elements_.empty()) return std::move(*allocate(make_));
    T total = *begin();
    for (auto each = begin() + 1; each != end(); ++each) total = both(total, *each);
    return total;
  }

  template <class Visit>
  void combine_each(Visit visit) {
    for (T& each : *this) visit(each);
  }

 private:
  /// No two elements share a cache line.
  struct padded {
    alignas(T) unsigned char value[sizeof(T)];
    unsigned char apart[128];
  };
  using padded_allocator = typename std::allocator_traits<Allocator>::template rebind_alloc<padded>;

  template <class Make>
  static element allocate(const Make& make) {
    static constexpr auto free = [](padded* spent) { padded_allocator().deallocate(spent, 1); };
    std::unique_ptr<padded, decltype(free)> room(padded_allocator().allocate(1), free);
    make(room.get());
    return {std::launder(reinterpret_cast<T*>(room.release())), [](T* spent) {
              spent->~T();
              free(reinterpret_cast<padded*>(spent));
            }};
  }

  T* find() {
    const std::lock_guard guard(lock_);
    const auto owner = std::find(owners_.begin(), owners_.end(), std::this_thread::get_id());
    return owner != owners_.end() ? elements_.begin()[owner - owners_.begin()].get() : nullptr;
  }

  // The cache of a copy starts empty. An initialiser that forks may let another task on this thread get here first.
  T* find_or_add(bool& exists) {
    element made = find() == nullptr ? allocate(make_) : element(nullptr, nullptr);
    if (find() == nullptr) {
      const std::lock_guard guard(lock_);
      owners_.reserve(owners_.size() + 1);
      elements_.push_back(std::move(made));
      owners_.push_back(std::this_thread::get_id());
      exists = false;
    }
    T* const found = find();
    spdag::detail::note_private(found, sizeof(T));
    return found;
  }

  void swap(enumerable_thread_specific& other) noexcept {
    make_.swap(other.make_);
    owners_.swap(other.owners_);
    elements_.swap(other.elements_);
    cache_.swap(other.cache_);
  }

  std::function<void(void*)> make_;
  mutable std::mutex lock_;  // For the two lists, which correspond.
  std::vector<std::thread::id> owners_;
  element_list elements_;
  std::unique_ptr<spdag::per_thread<T*>> cache_ = std::make_unique<spdag::per_thread<T*>>();
};

template <class T>
class combinable {
 public:
  combinable() = default;
  template <class Make, class = std::enable_if_t<!std::is_same_v<Make, combinable>>>
  explicit combinable(Make make) : values_(std::move(make)) {}

  void clear() { values_.clear(); }
  T& local() { return values_.local(); }
  T& local(bool& exists) { return values_.local(exists); }
  template <class Combine>
  T combine(Combine both) {
    return values_.combine(both);
  }
  template <class Visit>
  void combine_each(Visit visit) {
    values_.combine_each(visit);
  }

 private:
  enumerable_thread_specific<T> values_;
};

}  // namespace spdag_v1
}  // namespace tbb
