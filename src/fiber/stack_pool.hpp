// Idle stacks: a few with each worker, and a bounded overflow that a scheduler's workers share.
#pragma once

#include <cassert>
#include <mutex>
#include <spdag/detail/thread_env.hpp>

#include "fiber/stack.hpp"
#include "platform/spin_lock.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class stack_list {
 public:
  std::size_t size() const noexcept { return size_; }

  void push(stack& idle) noexcept {
    idle.next_free = std::exchange(first_, &idle);
    ++size_;
  }

  stack* pop() noexcept {
    if (first_ == nullptr) return nullptr;
    --size_;
    return std::exchange(first_, first_->next_free);
  }

 private:
  stack* first_ = nullptr;
  std::size_t size_ = 0;
};

class shared_stacks {
 public:
  explicit shared_stacks(std::size_t reserve) noexcept : reserve_(reserve) {}
  shared_stacks(const shared_stacks&) = delete;
  shared_stacks& operator=(const shared_stacks&) = delete;
  ~shared_stacks() {
    while (stack* idle = idle_.pop()) idle->destroy();
  }

  /// Throws std::bad_alloc.
  stack& take() {
    if (size_ > 0) {
      const std::lock_guard guard(lock_);
      stack* idle = idle_.pop();
      size_ = idle_.size();
      if (idle != nullptr) return *idle;
    }
    stack& fresh = stack::create(reserve_);
    ++created_;
    return fresh;
  }

  void give(stack& idle) noexcept {
    if (size_ >= capacity) return idle.destroy();
    const std::lock_guard guard(lock_);
    idle_.push(idle);
    size_ = idle_.size();
  }

  std::uint64_t created() const noexcept { return created_; }

 private:
  static constexpr std::size_t capacity = 32;

  std::size_t reserve_;
  spin_lock lock_;
  stack_list idle_;
  std::atomic<std::size_t> size_{0};  // Lets a crowd of workers that all want a stack pass the lock by.
  std::atomic<std::uint64_t> created_{0};
};

/// Used by one thread only.
class stack_cache {
 public:
  /// Gives all its stacks back to the pool that it has been using, and uses `next` from now on.
  void use_pool(shared_stacks* next) noexcept {
    while (stack* idle = idle_.pop()) pool_->give(*idle);
    pool_ = next;
  }

  /// Makes sure that take() has a stack. Throws std::bad_alloc.
  void reserve() {
    if (idle_.size() == 0) idle_.push(pool_->take());
  }

  bool try_reserve() noexcept {
    try {
      reserve();
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    }
  }

  stack& take() noexcept {
    assert(idle_.size() > 0);
    stack& taken = *idle_.pop();
    taken.announce();
    return taken;
  }

  /// The caller may still be running on `idle`, which is why it is another stack that overflows.
  void give(stack& idle) noexcept {
    if (idle_.size() == capacity) pool_->give(*idle_.pop());
    idle_.push(idle);
  }

 private:
  static constexpr std::size_t capacity = 8;

  shared_stacks* pool_ = nullptr;
  stack_list idle_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
