// The in-counter of Acar, Ben-David and Rainey: a SNZI tree that counts the live vertices ahead of a finish vertex.
//
// Invariant: each live vertex owns one set of handles, and through it exactly one arrive that has not departed. Two
// siblings share their two arrives, and the first to need one takes the higher, so the tree empties from the top down
// and arrives stay short.
//
// The paper's coin alone needs a dag of some P² vertices to spread P processors. So here the first spawn after a vertex
// has changed processor moves it to a new leaf of its own, which the processor that it came from never finds.
//
// The paper frees nodes only at grow probability 1. Here a tree keeps its nodes until it is destroyed and stops growing
// at a cap. From then on, a vertex that has changed processor moves to that processor's lane instead: a leaf of a
// second, fixed tree under the same root.
//
// The policy `coin_only` leaves out both kinds of move. It keeps the cap, without which a dag's memory would follow its
// length, so beyond the cap its vertices stay on the leaves that there are.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <spdag/dag/incounter_policy.hpp>
#include <spdag/dag/snzi.hpp>
#include <spdag/detail/exceptions.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Env>
class incounter {
 public:
  using node = snzi_node<Env>;
  using shared_handle = typename Env::template atomic<node*>;

  static constexpr unsigned nowhere = ~0U;

  /// What a vertex holds of the in-counter. Each set goes to one call of increment or decrement.
  struct handles {
    node* increment;
    node* decrement;
    shared_handle* higher;  ///< If not null, a decrement handle that goes to whichever sibling claims it first.
    bool is_left;
    unsigned spawned_on;  ///< A processor, or `nowhere`.
  };

  /// Starts at one, for first(). `rules` must outlive the counter. Throws std::bad_alloc for a fixed tree only.
  incounter(const incounter_rules& rules, Env& env) : rules_(rules) {
    env.count_nodes(1);
    if (!rules.is_fixed) return;
    cell* tree = make_table();
    if (tree == nullptr) SPDAG_THROW(std::bad_alloc());
    table_.store(tree, std::memory_order_relaxed);  // Needs no pair: the counter is not shared yet.
    env.count_nodes(table_size());
  }

  ~incounter() {
    if (!root_.is_bare()) root_.prune();
    if (cell* table = load_table()) node::free_cells(table, table_size());
  }

  /// The handles of the vertex that the counter starts with.
  handles first() noexcept { return {&root_, &root_, nullptr, true, nowhere}; }

  /// Counts one more vertex, with no parent's handles to start from. The caller knows that the count is not zero.
  handles enter(Env& env) noexcept {
    root_.arrive(env);
    return first();
  }

  /// Counts one more vertex: `vertex` becomes the left child's handles, and the result is the right child's.
  handles increment(handles& vertex, Env& env) noexcept { return increment(vertex, env.random(), env); }

  /// increment() for a counter on which nobody calls enter(). Its source is alone, and needs no atomic operation.
  void increment_closed(const handles& vertex, handles& left, handles& right, Env& env) noexcept {
    const std::uint32_t coin = env.random();
    if (vertex.spawned_on == nowhere && !rules_.is_fixed && coin >= rules_.grow_below) {
      root_.arrive_alone(env);
      left = {&root_, &root_, nullptr, true, env.processor()};
      right = {&root_, &root_, nullptr, false, env.processor()};
    } else {
      increment_into(vertex, left, right, coin, env);
    }
  }

  /// Counts one vertex less. True for the call that reaches zero; its caller may destroy the counter.
  static bool decrement(const handles& vertex) noexcept { return claim(vertex)->depart(); }

  /// These two do so with no atomic operation, or fail, and are for a counter on which nobody calls enter(). The first
  /// succeeds only for the last vertex, and the second only if the caller also owns the one that remains.
  bool try_decrement_last(const handles& vertex) noexcept { return is_at_root(vertex) && root_.try_depart_alone(1); }
  bool try_decrement_beside(const handles& vertex, const handles& other) noexcept {
    return is_at_root(vertex) && is_at_root(other) && root_.try_depart_alone(2);
  }

  bool is_zero() const noexcept { return !root_.is_nonzero(); }

 private:
  using cell = typename node::cell;

  // One thread frees the tree, at a cache miss for each node. So a move counts as this many towards the cap, and lanes
  // take over after some 16 moves for each processor.
  static constexpr std::size_t nodes_for_a_move = 4;

  [[gnu::noinline]] void increment_into(const handles& vertex, handles& left, handles& right, std::uint32_t coin,
                                        Env& env) noexcept {
    left = vertex;
    right = increment(left, coin, env);
  }

  [[gnu::always_inline]] handles increment(handles& vertex, std::uint32_t coin, Env& env) noexcept {
    node* left = vertex.increment;
    node* right = left;
    if (rules_.is_fixed) {
      node* leaf = leaf_of(load_table(), coin);
      leaf->arrive(env);
      return {right, leaf, nullptr, false, nowhere};
    }
    const unsigned here = env.processor();
    const bool has_moved = vertex.spawned_on != here && vertex.spawned_on != nowhere && rules_.follows_steals;
    // The coin comes before the look at the children, so that no schedule can keep a leaf from growing.
    if (coin < rules_.grow_below || has_moved) left = right = make_room(*left, has_moved, env);
    if (cell* children = left->children()) {
      left = &children[0];
      right = &children[1];
    }
    node* lower = vertex.is_left ? left : right;
    // The vertex's lower unit stays until it claims one, so that node cannot be empty.
    lower == vertex.decrement ? lower->arrive_again(env) : lower->arrive(env);
    node* higher = claim(vertex);
    // The siblings share nothing if the order cannot matter, or if there is no memory to keep it in.
    void* memory = higher == lower ? nullptr : Env::allocate(sizeof(shared_handle), alignof(shared_handle));
    shared_handle* shared = memory == nullptr ? nullptr : ::new (memory) shared_handle(higher);
    vertex = {left, shared == nullptr ? higher : lower, shared, true, here};
    return {right, lower, shared, false, here};
  }

  bool is_at_root(const handles& vertex) const noexcept {
    return vertex.decrement == &root_ && vertex.higher == nullptr;
  }

  static node* claim(const handles& vertex) noexcept {
    if (vertex.higher == nullptr) return vertex.decrement;
    // Pairs with the sibling's exchange: the second to come frees the handle.
    if (node* higher = vertex.higher->exchange(nullptr, std::memory_order_acq_rel)) return higher;
    vertex.higher->~shared_handle();
    Env::deallocate(vertex.higher, alignof(shared_handle));
    return vertex.decrement;
  }

  /// Grows the tree below `leaf`, or finds a lane. Returns the node to go on from.
  node* make_room(node& leaf, bool has_moved, Env& env) noexcept {
    if (!has_moved && leaf.children() != nullptr) return &leaf;
    // Needs no pair: the size only grows, a lane is reached only after the cap is seen, and the cap may be overshot.
    if (grown_.load(std::memory_order_relaxed) < rules_.max_nodes) {
      // Counting only a sample keeps the count from being contended itself.
      const std::size_t cost = has_moved ? nodes_for_a_move : 2, weight = std::max(cost, rules_.nodes_per_sample);
      if (weight == cost || env.random() % weight < cost) grown_.fetch_add(weight, std::memory_order_relaxed);
      // The root shares a cache line with what every spawn reads, so nobody may stay there once others have come.
      if (!has_moved || (&leaf == &root_ && leaf.children() == nullptr)) leaf.grow(env);
      node* const own = has_moved ? leaf.adopt(env) : nullptr;
      return own != nullptr ? own : &leaf;
    }
    if (!has_moved) return &leaf;
    cell* lanes = load_table();
    if (lanes == nullptr) {
      cell* fresh = make_table();
      if (fresh == nullptr) return &leaf;
      if (table_.compare_exchange_strong(lanes, fresh)) {
        lanes = fresh;
        env.count_nodes(table_size());
      } else {
        node::free_cells(fresh, table_size());
      }
    }
    return leaf_of(lanes, env.processor());
  }

  cell* make_table() noexcept {
    return node::make_cells(table_size(),
                            [this](cell* cells, std::size_t i) -> node* { return i < 2 ? &root_ : &cells[i / 2 - 1]; });
  }

  cell* load_table() const noexcept { return table_.load(std::memory_order_acquire); }  // Pairs with make_room.

  std::size_t table_size() const noexcept { return 2 * rules_.table_leaves - 2; }

  node* leaf_of(cell* table, std::size_t key) const noexcept {
    return &table[rules_.table_leaves - 2 + (key & (rules_.table_leaves - 1))];
  }

  const incounter_rules& rules_;
  typename Env::template atomic<cell*> table_{nullptr};  // The fixed tree, in heap order.
  typename Env::template atomic<std::size_t> grown_{0};
  node root_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
