// The wait-free queue of Yang and Mellor-Crummey (chapter 5 of Yang's thesis). An operation takes a cell by
// fetch-and-add. When it has lost that cell to the other side too often, it publishes a request, which dequeuers help.
//
// Invariant: a cell ends up either with one value or dead, and all who look at it agree which. A dequeuer that finds no
// value marks the cell `refused`, and then settles its `enqueue` word: a request named there may still fill the cell.
//
// Two things differ from the thesis. A cell names one request, not a thread's reusable record, so that a later request
// cannot revive a dead cell. And after finding the queue empty a thread looks before it takes another cell, so that
// polling does not leave enqueuers a stretch of dead ones to cross.
#pragma once

#include <memory>
#include <optional>
#include <spdag/detail/scope_guard.hpp>
#include <spdag/detail/segment_list.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Moving a T must not throw.
template <class T, std::size_t SegmentLength>
class SPDAG_PER_MODE helping_queue {
  struct cell;
  using segments = segment_list<cell, SegmentLength>;
  using cursor = typename segments::cursor;
  using word = std::uint64_t;

 public:
  static constexpr unsigned slot_bits = 16;

  /// One handle's state. A request's state is a cell's index, doubled, plus one while it is pending.
  struct alignas(128) slot : segments::user {
    cursor tail, head;
    std::size_t enqueue_peer = 0, dequeue_peer = 0;
    word helped_request = 0;  ///< The state of a request of enqueue_peer's that this slot failed to help.
    bool saw_empty = false;

    alignas(64) atomic<word> enqueue_state{0};
    atomic<word> enqueue_value{0};
    atomic<word> dequeue_state{0};
    atomic<word> dequeue_id{0};
    atomic<typename segments::segment*> dequeue_start{nullptr};
    atomic<bool> is_taken{false};
  };

  /// `patience` is how many more cells an operation tries before it asks for help. Throws std::bad_alloc.
  helping_queue(std::size_t slot_count, unsigned patience)
      : slots_(new slot[slot_count]), slot_count_(slot_count), patience_(patience) {}
  helping_queue(const helping_queue&) = delete;
  helping_queue& operator=(const helping_queue&) = delete;

  ~helping_queue() {
    cells_.for_each_cell([](cell& each) {
      if (each.value.load() > refused && each.dequeuer.load() == nullptr) take(each);
    });
    for (std::size_t i = 0; i < slot_count_; ++i) segments::retire(slots_[i]);
  }

  /// Null if all are taken.
  slot* take_slot() noexcept {
    for (std::size_t i = 0; i < slot_count_; ++i) {
      if (!slots_[i].is_taken.load() && !slots_[i].is_taken.exchange(true)) return &slots_[i];
    }
    return nullptr;
  }

  std::size_t slot_count() const noexcept { return slot_count_; }

  /// Throws std::bad_alloc, and has then added nothing.
  SPDAG_INLINE void push(slot& self, T&& value) {
    cells_.enter(self, self.tail);
    const word index = tail_.fetch_add(1);
    cell& own = segments::find(self, self.tail, index);
    if (SPDAG_UNLIKELY(!try_fill(own, std::move(value)))) push_again(self, own, index);
    segments::leave(self);
  }

  /// Throws std::bad_alloc, and has then removed nothing.
  SPDAG_INLINE std::optional<T> try_pop(slot& self) {
    if (self.saw_empty) {
      const word head = head_.load();
      if (head >= tail_.load()) return std::nullopt;
    }
    cells_.enter(self, self.head);
    const word first_segment = self.head.id;
    cell* found = claim_cell(self);
    self.saw_empty = found == nullptr;
    const scope_guard leave([&] {
      slot& peer = slots_[self.dequeue_peer];
      if (found != nullptr) self.dequeue_peer = after(self.dequeue_peer);
      if (SPDAG_UNLIKELY(found != nullptr && is_pending(peer.dequeue_state.load()))) help_dequeue(self, peer);
      segments::leave(self);
      if (SPDAG_UNLIKELY(self.head.id != first_segment)) clean();
    });
    if (found == nullptr) return std::nullopt;
    return take(*found);
  }

 private:
  // A cell's value is one of these, or the address of a T of its own.
  static constexpr word blank = 0, refused = 1, in_cell = 2;
  // A cell's enqueue word is one of these, or the name of a request.
  static constexpr word unreserved = 0, closed = 2;

  enum class content : unsigned char { value, dead, end_of_queue };

  struct cell {
    T& stored() noexcept { return *std::launder(reinterpret_cast<T*>(storage)); }

    atomic<word> value{blank};
    atomic<word> enqueue{unreserved};
    atomic<const void*> dequeuer{nullptr};  ///< The slot whose request has the value, or the cell for a fast dequeue.
    alignas(T) unsigned char storage[sizeof(T)];  ///< Written only by the enqueuer that was given this cell.
  };

  static constexpr word pending_at(word index) noexcept { return 2 * index + 1; }
  static constexpr word settled_at(word index) noexcept { return 2 * index; }
  static constexpr bool is_pending(word state) noexcept { return state % 2 == 1; }
  static constexpr word index_of(word state) noexcept { return state / 2; }

  /// Two names are equal only for requests 2^47 cells apart.
  static constexpr word name_of(std::size_t slot_index, word state) noexcept { return state << slot_bits | slot_index; }

  std::size_t after(std::size_t slot_index) const noexcept {
    return slot_index + 1 == slot_count_ ? 0 : slot_index + 1;
  }

  template <class Word>
  static bool replace(atomic<Word>& target, Word expected, Word wanted) noexcept {
    return target.compare_exchange_strong(expected, wanted);
  }

  static void advance(atomic<word>& end, word least) noexcept {
    for (word seen = end.load(); seen < least && !end.compare_exchange_strong(seen, least);) {
    }
  }

  SPDAG_INLINE static T take(cell& full) noexcept {
    const word where = full.value.load();
    if (SPDAG_LIKELY(where == in_cell)) return take_stored(full);
    return std::move(*std::unique_ptr<T>(reinterpret_cast<T*>(where)));
  }

  SPDAG_INLINE static T take_stored(cell& holder) noexcept {
    T value = std::move(holder.stored());
    holder.stored().~T();
    return value;
  }

  /// If that fails, the value is left in the cell's storage.
  SPDAG_INLINE static bool try_fill(cell& own, T&& value) noexcept {
    ::new (static_cast<void*>(own.storage)) T(std::move(value));
    return replace(own.value, blank, in_cell);
  }

  SPDAG_COLD void push_again(slot& self, cell& first, word index) {
    cell* lost = &first;
    for (unsigned tries = 0; tries < patience_; ++tries) {
      cell& next = segments::find(self, self.tail, index = tail_.fetch_add(1));
      if (try_fill(next, take_stored(*std::exchange(lost, &next)))) return;
    }
    SPDAG_TRY {
      T value = take_stored(*lost);
      push_with_help(self, reinterpret_cast<word>(new T(std::move(value))), index);
    }
    SPDAG_CATCH(...) {
      segments::leave(self);
      SPDAG_RETHROW;
    }
  }

  void push_with_help(slot& self, word value, word id) noexcept {
    self.enqueue_value.store(value);
    self.enqueue_state.store(pending_at(id));
    const word name = name_of(static_cast<std::size_t>(&self - slots_.get()), pending_at(id));
    for (cursor ahead = self.tail; is_pending(self.enqueue_state.load());) {
      const word index = tail_.fetch_add(1);
      if (replace(segments::find(self, ahead, index).enqueue, unreserved, name))
        replace(self.enqueue_state, pending_at(id), settled_at(index));
    }
    const word index = index_of(self.enqueue_state.load());
    advance(tail_, index + 1);
    segments::find(self, self.tail, index).value.store(value);
  }

  /// Offers a refused cell to one peer's request, and stays with that peer until it has been served.
  void offer(slot& self, cell& spare, word index) noexcept {
    word state = slots_[self.enqueue_peer].enqueue_state.load();
    if (self.helped_request != 0 && self.helped_request != state) {
      self.enqueue_peer = after(self.enqueue_peer);
      state = slots_[self.enqueue_peer].enqueue_state.load();
    }
    const bool has_failed = is_pending(state) && index_of(state) <= index &&
                            !replace(spare.enqueue, unreserved, name_of(self.enqueue_peer, state));
    self.helped_request = has_failed ? state : 0;
    if (!has_failed) self.enqueue_peer = after(self.enqueue_peer);
    replace(spare.enqueue, unreserved, closed);
  }

  SPDAG_INLINE content settle(slot& self, cell& spot, word index) noexcept {
    return SPDAG_LIKELY(spot.value.load() > refused) ? content::value : help_enqueue(self, spot, index);
  }

  __attribute__((noinline)) content help_enqueue(slot& self, cell& spot, word index) noexcept {
    if (word seen = blank; !spot.value.compare_exchange_strong(seen, refused) && seen != refused) return content::value;
    if (spot.enqueue.load() == unreserved) offer(self, spot, index);
    if (const word name = spot.enqueue.load(); name != closed) {
      const std::size_t slot_index = name % (word{1} << slot_bits);
      slot& asker = slots_[slot_index];
      word state = asker.enqueue_state.load();
      if (name_of(slot_index, state) == name && asker.enqueue_state.compare_exchange_strong(state, settled_at(index)))
        state = settled_at(index);
      if (state == settled_at(index)) {
        advance(tail_, index + 1);
        // The asker fills the cell before it reuses its record, so a value that gets in is the right one.
        replace(spot.value, refused, asker.enqueue_value.load());
      }
      if (spot.value.load() != refused) return content::value;
    }
    return tail_.load() <= index ? content::end_of_queue : content::dead;
  }

  /// Null if the queue is empty.
  SPDAG_INLINE cell* claim_cell(slot& self) noexcept {
    for (unsigned tries = 0;; ++tries) {
      const word index = head_.fetch_add(1);
      cell& own = segments::find(self, self.head, index);
      const content found = settle(self, own, index);
      if (SPDAG_LIKELY(found == content::value && replace<const void*>(own.dequeuer, nullptr, &own))) return &own;
      if (found == content::end_of_queue) return nullptr;
      if (tries == patience_) return claim_with_help(self, index);
    }
  }

  SPDAG_COLD cell* claim_with_help(slot& self, word id) noexcept {
    self.dequeue_start.store(self.head.at);
    self.dequeue_id.store(id);
    self.dequeue_state.store(pending_at(id));
    serve_dequeue(self, self, id, self.head);
    const word index = index_of(self.dequeue_state.load());
    cell& result = segments::find(self, self.head, index);
    advance(head_, index + 1);
    return result.value.load() == refused ? nullptr : &result;
  }

  SPDAG_COLD void help_dequeue(slot& self, slot& asker) noexcept {
    const word id = asker.dequeue_id.load();
    const cursor start{asker.dequeue_start.load(), id / SegmentLength};
    self.hazard.store(start.id);
    // If the request still stands, the asker's own hazard has covered its segments until now.
    const word state = asker.dequeue_state.load();
    if (is_pending(state) && index_of(state) >= id && asker.dequeue_id.load() == id)
      serve_dequeue(self, asker, id, start);
  }

  /// Helpers each look for a candidate, which has an unclaimed value or shows the queue empty. The request's state
  /// announces one at a time, in rising order, and all of them try to claim that one.
  void serve_dequeue(slot& self, slot& asker, word id, cursor announced_at) noexcept {
    word prior = id, visited = id, candidate = 0;
    for (word state = asker.dequeue_state.load();;) {
      for (cursor ahead = announced_at; candidate == 0 && state == pending_at(prior);
           state = asker.dequeue_state.load()) {
        cell& next = segments::find(self, ahead, ++visited);
        const content found = settle(self, next, visited);
        if (found == content::end_of_queue || (found == content::value && next.dequeuer.load() == nullptr))
          candidate = visited;
      }
      if (candidate != 0) replace(asker.dequeue_state, pending_at(prior), pending_at(candidate));
      state = asker.dequeue_state.load();
      if (!is_pending(state) || asker.dequeue_id.load() != id) return;
      prior = index_of(state);
      cell& announced = segments::find(self, announced_at, prior);
      if (announced.value.load() == refused || replace<const void*>(announced.dequeuer, nullptr, &asker) ||
          announced.dequeuer.load() == &asker) {
        replace(asker.dequeue_state, state, settled_at(prior));
        return;
      }
      if (prior < visited) continue;
      candidate = 0;
      visited = prior;
    }
  }

  SPDAG_COLD void clean() noexcept {
    const word lowest = std::min(head_.load(), tail_.load());
    // With many slots to scan, wait until there is more to gain.
    if (lowest / SegmentLength <= cells_.floor() + slot_count_ / 64) return;
    cells_.clean(lowest, [this] {
      word oldest = segments::no_hazard;
      for (std::size_t i = 0; i < slot_count_; ++i) oldest = std::min(oldest, slots_[i].hazard.load());
      return oldest;
    });
  }

  alignas(128) atomic<word> tail_{0};
  alignas(128) atomic<word> head_{0};
  alignas(128) segments cells_;
  std::unique_ptr<slot[]> slots_;
  std::size_t slot_count_;
  unsigned patience_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
