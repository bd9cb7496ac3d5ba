// The in-counter of Acar, Ben-David and Rainey: a SNZI tree that counts the live vertices ahead of a finish vertex.
//
// Invariant: each live vertex owns one set of handles, and through it exactly one arrive that has not departed. Two
// siblings share their two arrives, and the first to need one takes the higher, so the tree empties from the top down
// and arrives stay short.
//
// The paper frees nodes only at grow probability 1. Here a tree keeps its nodes until it is destroyed and stops growing
// at a cap. From then on, a spawn that would have grown the tree moves to its processor's own leaf, its lane, instead.
#pragma once

#include <spdag/dag/incounter_policy.hpp>
#include <spdag/dag/snzi.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Env>
class incounter {
 public:
  using node = snzi_node<Env>;
  using shared_handle = typename Env::template atomic<node*>;

  /// What a vertex holds of the in-counter. Each set goes to one call of increment or decrement.
  struct handles {
    node* increment;
    node* decrement;
    shared_handle* higher;  ///< If not null, a decrement handle that goes to whichever sibling claims it first.
    bool is_left;
  };

  /// Starts at one, for first(). `rules` must outlive the counter. Throws std::bad_alloc for a fixed tree only.
  incounter(const incounter_rules& rules, Env& env) : rules_(rules) {
    env.count_nodes(1);
    if (rules.fixed_depth == 0) return;
    cell* tree = node::make_cells(
        table_size(), [this](cell* cells, std::size_t i) -> node* { return i < 2 ? &root_ : &cells[i / 2 - 1]; });
    if (tree == nullptr) throw std::bad_alloc();
    table_.store(tree, std::memory_order_relaxed);  // Needs no pair: the counter is not shared yet.
    env.count_nodes(table_size());
  }

  ~incounter() {
    root_.prune();
    if (cell* table = load_table()) node::free_cells(table, table_size());
  }

  /// The handles of the vertex that the counter starts with.
  handles first() noexcept { return {&root_, &root_, nullptr, true}; }

  /// Counts one more vertex, with no parent's handles to start from. The caller knows that the count is not zero.
  handles enter(Env& env) noexcept {
    root_.arrive(env);
    return first();
  }

  /// Counts one more vertex: `vertex` becomes the left child's handles, and the result is the right child's.
  handles increment(handles& vertex, Env& env) noexcept {
    node* left = vertex.increment;
    node* right = left;
    if (rules_.fixed_depth != 0) {
      const std::size_t leaves = std::size_t{1} << rules_.fixed_depth;
      node* leaf = &load_table()[leaves - 2 + env.random() % leaves];
      leaf->arrive(env);
      return {right, leaf, nullptr, false};
    }
    // The coin comes before the look at the children, so that no schedule can keep a leaf from growing.
    if (env.random() < rules_.grow_below) left = right = make_room(*left, env);
    if (cell* children = left->children()) {
      left = &children[0];
      right = &children[1];
    }
    node* lower = vertex.is_left ? left : right;
    lower->arrive(env);
    node* higher = claim(vertex);
    // The siblings share nothing if the order cannot matter, or if there is no memory to keep it in.
    void* memory = higher == lower ? nullptr : Env::allocate(sizeof(shared_handle), alignof(shared_handle));
    shared_handle* shared = memory == nullptr ? nullptr : ::new (memory) shared_handle(higher);
    vertex = {left, shared == nullptr ? higher : lower, shared, true};
    return {right, lower, shared, false};
  }

  /// Counts one vertex less. True for the call that reaches zero; its caller may destroy the counter.
  static bool decrement(const handles& vertex) noexcept { return claim(vertex)->depart(); }

  bool is_zero() const noexcept { return !root_.is_nonzero(); }

 private:
  using cell = typename node::cell;

  static node* claim(const handles& vertex) noexcept {
    if (vertex.higher == nullptr) return vertex.decrement;
    // Pairs with the sibling's exchange: the second to come frees the handle.
    if (node* higher = vertex.higher->exchange(nullptr, std::memory_order_acq_rel)) return higher;
    vertex.higher->~shared_handle();
    Env::deallocate(vertex.higher, alignof(shared_handle));
    return vertex.decrement;
  }

  /// Grows `leaf` if it is one, or finds a lane. Returns the node to go on from.
  node* make_room(node& leaf, Env& env) noexcept {
    if (leaf.children() != nullptr) return &leaf;
    // Needs no pair: the size only grows, a lane is reached only after the cap is seen, and the cap may be overshot.
    if (grown_.load(std::memory_order_relaxed) < rules_.max_nodes) {
      grown_.fetch_add(2, std::memory_order_relaxed);
      leaf.grow(env);
      return &leaf;
    }
    cell* lanes = load_table();
    if (lanes == nullptr) {
      cell* fresh = node::make_cells(table_size(), [this](cell*, std::size_t) { return &root_; });
      if (fresh == nullptr) return &leaf;
      if (table_.compare_exchange_strong(lanes, fresh)) {
        lanes = fresh;
        env.count_nodes(table_size());
      } else {
        node::free_cells(fresh, table_size());
      }
    }
    return &lanes[env.processor() % table_size()];  // NOLINT(*.DivideZero): there is at least one processor.
  }

  cell* load_table() const noexcept { return table_.load(std::memory_order_acquire); }  // Pairs with make_room.

  std::size_t table_size() const noexcept {
    // Callers from outside run beside the workers, hence the spare lanes.
    return rules_.fixed_depth != 0 ? (std::size_t{2} << rules_.fixed_depth) - 2 : std::size_t{2} * rules_.processors;
  }

  const incounter_rules& rules_;
  typename Env::template atomic<cell*> table_{nullptr};  // The fixed tree in heap order, or the lanes.
  typename Env::template atomic<std::size_t> grown_{0};
  node root_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
