// A scalable non-zero indicator (Ellen, Lev, Luchangco and Moir, PODC 2007) whose tree can grow while in use (Acar,
// Ben-David and Rainey, PPoPP 2017).
//
// Invariant: a node with a surplus holds at least one unit of its parent's, so the root has a surplus exactly when
// arrivals anywhere in the tree outnumber departures.
//
// `Env` is the machine that the model runs on: real threads, a model checker or a simulator. It provides
//   template <class T> atomic             the interface of std::atomic<T>
//   std::uint32_t random()                uniform bits
//   unsigned processor()                  a number that concurrent callers rarely share
//   void* allocate(size, alignment)       static; null on failure
//   void deallocate(void*, alignment)     static
//   void count_nodes(std::size_t)         told of each node made
//   void count_arrive()                   told of each node that an arrive visits
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <atomic>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <new>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

inline constexpr std::size_t cache_line = 64;

template <class Env>
struct snzi_cell;

template <class Env>
class snzi_node {
 public:
  using cell = snzi_cell<Env>;

  /// A root, with a surplus of one.
  snzi_node() noexcept : state_(one), parent_(nullptr) {}
  /// An inner node, with no surplus.
  explicit snzi_node(snzi_node* parent) noexcept : state_(0), parent_(parent) {}

  /// Adds one to the surplus. The caller holds a unit somewhere in the tree, so the root never rises from zero.
  void arrive(Env& env) noexcept {
    if (parent_ == nullptr) return arrive_again(env);
    env.count_arrive();
    unsigned spare = 0;
    // Each acquire here pairs with the release that ended the half state: the parent's arrive precedes our depart.
    std::uint64_t seen = state_.load(std::memory_order_acquire);
    for (bool arrived = false; !arrived;) {
      if (surplus_of(seen) >= one) {
        arrived = replace(seen, seen + one);
        continue;
      }
      if (surplus_of(seen) == 0) {
        const std::uint64_t announced = seen + next_version + half;
        if (!replace(seen, announced)) continue;
        seen = announced;
        arrived = true;
      }
      // The half state: whoever sees it arrives at the parent, and all but the first to finish take that back.
      parent_->arrive(env);
      if (replace(seen, seen + half)) {
        seen += half;
      } else {
        ++spare;
      }
    }
    for (; spare > 0; --spare) parent_->depart();
  }

  /// The same at a node where the caller holds a unit. It never retries, so P processors stall P times and not P².
  void arrive_again(Env& env) noexcept {
    env.count_arrive();
    state_.fetch_add(one, std::memory_order_relaxed);  // Needs no pair: the caller's own depart comes later.
  }

  /// The same at a root whose one unit is the caller's, and that nobody else can reach.
  void arrive_alone(Env& env) noexcept {
    env.count_arrive();
    state_.store(2 * one, std::memory_order_relaxed);  // Needs no pair: whatever shares the node orders this too.
  }

  /// Departs from a root if the `held` units of the caller's are all that it has. Whoever arrives holds a unit, so
  /// nobody else can meanwhile.
  bool try_depart_alone(std::uint64_t held) noexcept {
    if (state_.load(std::memory_order_acquire) != held * one) return false;  // Pairs with the other departs.
    state_.store((held - 1) * one, std::memory_order_relaxed);               // Needs no pair: as for arrive_alone.
    return true;
  }

  /// Takes back one arrive made at this node. True if that emptied the whole tree, which no other call then touches.
  bool depart() noexcept {
    for (snzi_node* node = this; node != nullptr; node = node->parent_) {
      // Pairs with the other departs here: whoever empties the root has seen all that came before each of them.
      const std::uint64_t before = node->state_.fetch_sub(one, std::memory_order_acq_rel);
      assert(surplus_of(before) >= one);
      if (surplus_of(before) != one) return false;
    }
    return true;
  }

  /// Whether this node has a surplus. At the root, this is the indicator's query.
  bool is_nonzero() const noexcept { return surplus_of(state_.load()) >= one; }

  /// Gives this node two children, unless it has them or memory is short.
  void grow(Env& env) noexcept {
    cell* fresh = make_cells(2, [this](cell*, std::size_t) { return this; });
    if (fresh == nullptr) return;
    cell* none = nullptr;
    if (children_.compare_exchange_strong(none, fresh)) {
      env.count_nodes(2);
    } else {
      free_cells(fresh, 2);
    }
  }

  /// Hangs one more node below this one, which only the caller learns of. Null if memory is short.
  snzi_node* adopt(Env& env) noexcept {
    cell* fresh = make_cells(1, [this](cell*, std::size_t) { return this; });
    if (fresh == nullptr) return nullptr;
    // Needs no pair: only prune() follows the list, and it comes after the caller's depart.
    fresh->next_adopted = adopted_.exchange(fresh, std::memory_order_relaxed);
    env.count_nodes(1);
    return fresh;
  }

  /// The two children, or null.
  cell* children() const noexcept { return children_.load(std::memory_order_acquire); }  // Pairs with grow.

  snzi_node* parent() const noexcept { return parent_; }

  /// Whether nothing has grown below this node. The tree is private, so this needs no pair.
  bool is_bare() const noexcept { return children() == nullptr && adopted_.load(std::memory_order_relaxed) == nullptr; }

  /// Frees all that has grown below this node, which nobody may be using.
  void prune() noexcept {
    // These accesses need no pair: the tree is private now.
    constexpr std::memory_order relaxed = std::memory_order_relaxed;
    for (snzi_node* node = this; node != this || !is_bare();) {
      cell* const pair = node->children();
      cell* const first = pair != nullptr ? pair : node->adopted_.load(relaxed);
      if (first == nullptr) {
        node = node->parent_;
      } else if (!first->is_bare()) {
        node = first;
      } else if (pair == nullptr) {
        node->adopted_.store(first->next_adopted, relaxed);
        free_cells(first, 1);
      } else if (!pair[1].is_bare()) {
        node = &pair[1];
      } else {
        node->children_.store(nullptr, relaxed);
        free_cells(pair, 2);
      }
    }
  }

  /// An array of nodes, of which number `i` hangs below `parent_of(array, i)`. Null if memory is short.
  template <class ParentOf>
  static cell* make_cells(std::size_t count, ParentOf parent_of) noexcept {
    auto* cells = static_cast<cell*>(Env::allocate(count * sizeof(cell), alignof(cell)));
    if (cells == nullptr) return nullptr;
    for (std::size_t i = 0; i < count; ++i) ::new (static_cast<void*>(cells + i)) cell(parent_of(cells, i));
    return cells;
  }

  static void free_cells(cell* cells, std::size_t count) noexcept {
    for (std::size_t i = 0; i < count; ++i) cells[i].~cell();
    Env::deallocate(cells, alignof(cell));
  }

 private:
  // The low 36 bits of the state count halves. The rest is the version, which tells one half state from the next.
  static constexpr std::uint64_t half = 1, one = 2, next_version = std::uint64_t{1} << 36;

  static std::uint64_t surplus_of(std::uint64_t state) noexcept { return state % next_version; }

  bool replace(std::uint64_t& seen, std::uint64_t wanted) noexcept {
    return state_.compare_exchange_strong(seen, wanted, std::memory_order_acq_rel, std::memory_order_acquire);
  }

  typename Env::template atomic<std::uint64_t> state_;
  typename Env::template atomic<cell*> children_{nullptr};
  typename Env::template atomic<cell*> adopted_{nullptr};
  snzi_node* parent_;
};

/// A node on a cache line of its own.
template <class Env>
struct alignas(cache_line) snzi_cell : snzi_node<Env> {
  explicit snzi_cell(snzi_node<Env>* above) noexcept : snzi_node<Env>(above) {}

  snzi_cell* next_adopted = nullptr;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
