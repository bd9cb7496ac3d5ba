#pragma once

/// @addtogroup topic_queues

#include <spdag/detail/hide_macros.hpp>

#include <spdag/check.hpp>
#include <spdag/detail/helping_queue.hpp>
#include <spdag/errors.hpp>
#include <string>

namespace spdag {
inline namespace v1 {

/// An unbounded, linearizable queue for many producers and consumers. It needs no scheduler.
///
/// Apart from the allocator, no thread can hold up another's operation. A handle's first push after a rest also takes a
/// step for each 1024 values that are queued. An operation throws if memory has run out when it begins, and waits for
/// memory if, rarely, it needs more later.
template <class T>
class wait_free_queue {
  // Anything else is kept on the heap.
  static constexpr bool fits_a_cell = std::is_nothrow_move_constructible_v<T> && sizeof(T) <= 104;
  using core = detail::helping_queue<std::conditional_t<fits_a_cell, T, std::unique_ptr<T>>, 1024>;

 public:
  /// Access to the queue for one thread at a time. It must be destroyed before the queue, and using one that has been
  /// moved from throws usage_error.
  class handle {
   public:
    /// Takes over the access that `other` had.
    handle(handle&& other) noexcept : queue_(other.queue_), slot_(std::exchange(other.slot_, nullptr)) {}
    /// Gives up this handle's access, and takes over that of `other`.
    handle& operator=(handle other) noexcept {
      std::swap(queue_, other.queue_);
      std::swap(slot_, other.slot_);
      return *this;
    }
    /// Frees this handle's place for a later attach(). The values that it pushed stay in the queue.
    ~handle() {
      if (slot_ != nullptr) slot_->is_taken.store(false);
    }

    /// Adds `value` at the back of the queue. Throws std::bad_alloc, and has then added nothing.
    SPDAG_PER_MODE void push(T value) {
      const check::ignore own_slot_may_serve_a_thread;
      if constexpr (fits_a_cell) {
        queue_->push(own_slot(), std::move(value));
      } else {
        queue_->push(own_slot(), std::make_unique<T>(std::move(value)));
      }
    }

    /// Takes the oldest value, or gives nothing if the queue is empty. Throws std::bad_alloc, and has then removed
    /// nothing. A value whose move constructor throws is dropped.
    SPDAG_PER_MODE std::optional<T> try_pop() {
      const check::ignore own_slot_may_serve_a_thread;
      if constexpr (fits_a_cell) {
        return queue_->try_pop(own_slot());
      } else {
        const std::optional<std::unique_ptr<T>> boxed = queue_->try_pop(own_slot());
        return boxed ? std::optional<T>(std::in_place, std::move(**boxed)) : std::nullopt;
      }
    }

   private:
    friend class wait_free_queue;

    handle(core& queue, typename core::slot& slot) noexcept : queue_(&queue), slot_(&slot) {}

    SPDAG_PER_MODE typename core::slot& own_slot() const {
      if (SPDAG_UNLIKELY(slot_ == nullptr))
        SPDAG_THROW(usage_error("spdag: this handle of a wait_free_queue has been moved from"));
      return *slot_;
    }

    core* queue_;
    typename core::slot* slot_;
  };

  /// Makes an empty queue that can have `max_handles` handles at once. Throws std::invalid_argument unless that is from
  /// 1 to 65,536.
  SPDAG_PER_MODE explicit wait_free_queue(std::size_t max_handles) : core_(checked(max_handles), patience) {}

  /// Returns a new handle, through which a thread pushes and pops. It is safe from any thread. Throws usage_error if
  /// `max_handles` handles exist.
  SPDAG_PER_MODE handle attach() {
    if (typename core::slot* slot = core_.take_slot()) return handle(core_, *slot);
    SPDAG_THROW(usage_error("spdag: all of this wait_free_queue's max_handles (" + std::to_string(core_.slot_count()) +
                            ") are attached"));
  }

 private:
  static constexpr unsigned patience = 10;

  SPDAG_PER_MODE static std::size_t checked(std::size_t max_handles) {
    if (max_handles >= 1 && max_handles <= std::size_t{1} << core::slot_bits) return max_handles;
    SPDAG_THROW(
        std::invalid_argument("spdag: max_handles must be from 1 to 65536, not " + std::to_string(max_handles)));
  }

  core core_;
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
