#include "constructs/graph_plan.hpp"

#include <algorithm>
#include <cassert>
#include <spdag/detail/scope_guard.hpp>
#include <spdag/profile.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::uint32_t groups_of(std::uint32_t width) noexcept {
  return (width + graph_plan::widest - 1) / graph_plan::widest;
}

/// The size of the tree of relays for so many inputs, or so many outputs.
constexpr std::uint32_t relays_for(std::uint32_t width) noexcept {
  std::uint32_t relays = 0;
  for (; width > graph_plan::widest; width = groups_of(width)) relays += groups_of(width);
  return relays;
}

}  // namespace

/// Fills in a plan with two passes over the edges: one counts them, and one puts each in its place. In between, the
/// counts alone decide the shape of every tree of relays. A relay serves a group of edges that were added in a row.
class graph_plan::builder {
 public:
  explicit builder(graph_plan& plan) : plan_(plan), tallies_(plan.root_) {}

  void build() {
    count_edges();
    const std::uint32_t sources = allocate();
    std::uint32_t next_source = lay_out(plan_.root_, nullptr, {0, sources}).outputs;
    node_index index = 0;
    plan_.parts_.bodies.for_each([&](node_body* body) {
      tally& own = tallies_[index];
      if (own.inputs == 0) plan_.successors_[next_source++] = index;
      own = lay_out(index++, body, {std::max(own.inputs, 1U), own.outputs});
    });
    assert(next_relay_ == plan_.step_count_ && next_successor_ == successor_count_);
    place_edges();
  }

 private:
  /// At first these count a node's edges. Once the node is laid out, `outputs` is the place of its next successor, and
  /// `inputs` is 0 unless it has relays for them, when it is the number of its next input in all relays' inputs.
  struct tally {
    std::uint32_t inputs, outputs;
  };

  void count_edges() noexcept {
    std::size_t forward = 0, backward = 0;
    plan_.parts_.edges.for_each([&](graph_edge edge) {
      ++tallies_[edge.from].outputs;
      ++tallies_[edge.to].inputs;
      forward += edge.from < edge.to ? 1 : 0;
      backward += edge.from > edge.to ? 1 : 0;
    });
    // Most programs add their nodes in an order in which they could run, or in its reverse, and that rules out a cycle.
    plan_.may_have_cycle_ = std::max(forward, backward) < plan_.parts_.edges.size();
  }

  /// Returns the number of nodes that have no input.
  std::uint32_t allocate() {
    std::uint32_t sources = 0, relays = 0;
    for (const tally& each : tallies_) {
      sources += each.inputs == 0 ? 1 : 0;
      relays += relays_for(each.inputs) + relays_for(each.outputs);
    }
    relays += relays_for(sources);
    plan_.step_count_ = next_relay_ + relays;
    assert(relays < UINT32_MAX / widest);  // A tally can number all the relays' inputs.
    successor_count_ = plan_.parts_.edges.size() + sources + relays;
    plan_.steps_ = make_uninitialized<step>(plan_.step_count_);
    plan_.successors_ = make_uninitialized<node_index>(successor_count_);
    plan_.rooms_ = make_uninitialized<task_room>(plan_.step_count_);
    return sources;
  }

  /// Makes a node's step and its relays, and leaves places for its successors.
  SPDAG_INLINE tally lay_out(node_index index, node_body* body, tally counts) noexcept {
    tally cursors{0, take_places(counts.outputs)};
    std::uint32_t first = cursors.outputs;
    for (; counts.outputs > widest; counts.outputs = groups_of(counts.outputs)) first = fan_out(first, counts.outputs);
    if (counts.inputs > widest) cursors.inputs = (next_relay_ - plan_.root_) * widest;
    for (; counts.inputs > widest; counts.inputs = groups_of(counts.inputs)) fan_in(index, counts.inputs);
    set_step(index, body, first, counts);
    return cursors;
  }

  /// Adds a level of relays that share out `width` successors, and returns the place where those relays are listed.
  std::uint32_t fan_out(std::uint32_t first, std::uint32_t width) noexcept {
    const std::uint32_t listed = next_successor_;
    for (std::uint32_t done = 0; done < width; done += widest) {
      plan_.successors_[take_places(1)] = next_relay_;
      set_step(next_relay_++, nullptr, first + done, {1, std::min(widest, width - done)});
    }
    return listed;
  }

  /// Adds a level of relays that gather `width` inputs. They precede the next level to be added, or else `hub`.
  void fan_in(node_index hub, std::uint32_t width) noexcept {
    const std::uint32_t groups = groups_of(width);
    const node_index next_level = next_relay_ + groups;
    for (std::uint32_t group = 0; group < groups; ++group) {
      const std::uint32_t listed = take_places(1);
      plan_.successors_[listed] = groups > widest ? next_level + group / widest : hub;
      set_step(next_relay_++, nullptr, listed, {std::min(widest, width - group * widest), 1});
    }
  }

  void place_edges() noexcept {
    plan_.parts_.edges.for_each([this](graph_edge edge) {
      std::uint32_t& input = tallies_[edge.to].inputs;
      plan_.successors_[tallies_[edge.from].outputs++] = input == 0 ? edge.to : plan_.root_ + input++ / widest;
    });
  }

  std::uint32_t take_places(std::uint32_t count) noexcept {
    return std::exchange(next_successor_, next_successor_ + count);
  }

  void set_step(node_index index, node_body* body, std::uint32_t first_successor, tally counts) noexcept {
    assert(index < plan_.step_count_ && counts.inputs <= widest && counts.outputs <= widest);
    const auto inputs = static_cast<std::uint8_t>(counts.inputs);
    ::new (&plan_.steps_[index])
        step{body, first_successor, static_cast<std::uint8_t>(counts.outputs), inputs, {inputs}};
  }

  graph_plan& plan_;
  std::vector<tally> tallies_;
  node_index next_relay_ = plan_.root_ + 1;
  std::uint32_t next_successor_ = 0;
  std::size_t successor_count_ = 0;
};

graph_plan::graph_plan(const graph_parts& parts) : parts_(parts), root_(static_cast<node_index>(parts.bodies.size())) {
  builder(*this).build();
}

// Peels off the steps whose inputs have all gone. Each that is left has a predecessor that is left too, so following
// those must come round.
std::vector<node_index> graph_plan::find_cycle() const {
  if (!may_have_cycle_) return {};
  const node_index count = step_count_;
  node_index peeled = 0;
  std::vector<std::uint8_t> peeled_inputs(count);
  for (std::vector<node_index> ready{root_}; !ready.empty(); ++peeled) {
    const node_index index = ready.back();
    ready.pop_back();
    for (const node_index next : successors_of(index)) {
      if (++peeled_inputs[next] == steps_[next].inputs) ready.push_back(next);
    }
  }
  if (peeled == count) return {};
  std::vector<node_index> predecessor(count, no_node);
  node_index inside = no_node;
  for (node_index index = 0; index < count; ++index) {
    if (peeled_inputs[index] == steps_[index].inputs) continue;
    for (const node_index next : successors_of(index)) predecessor[next] = index;
    inside = index;
  }
  assert(inside != no_node);
  for (node_index walked = 0; walked < count; ++walked) inside = predecessor[inside];
  std::vector<node_index> cycle;
  node_index index = inside;
  do {
    if (index < root_) cycle.push_back(index);
  } while ((index = predecessor[index]) != inside);
  std::reverse(cycle.begin(), cycle.end());
  std::rotate(cycle.begin(), std::min_element(cycle.begin(), cycle.end()), cycle.end());
  return cycle;
}

std::size_t graph_plan::greatest_width() const noexcept {
  std::uint8_t width = 0;
  for (node_index index = 0; index < step_count_; ++index) {
    width = std::max({width, steps_[index].inputs, steps_[index].outputs});
  }
  return width;
}

void graph_plan::reset() noexcept {
  for (node_index index = 0; index < step_count_; ++index) {
    steps_[index].waiting.store(steps_[index].inputs, std::memory_order_relaxed);  // Needs no pair: nothing runs.
  }
}

/// True for the last input, which needs no read-modify-write since nobody else is left to count.
bool graph_plan::count_input(step& next) noexcept {
  if (next.inputs == 1) return true;
  sanitizer::release(&next);
  if (next.waiting != 1 && --next.waiting != 0) return false;
  sanitizer::acquire(&next);
  next.waiting.store(next.inputs, std::memory_order_relaxed);  // Needs no pair: the next run comes after the join.
  return true;
}

void graph_plan::run_observed(node_index index) {
  node_body* body = steps_[index].body;
  const std::string_view name = parts_.name_of(index);
  if (points_.empty()) {
    std::optional<label> named;
    if (!name.empty()) named.emplace(name);
    if (body != nullptr) body->run();
    return;
  }
  current_finish()->observed->run_task({points_[index].get(), nullptr, name}, [&] {
    if (body != nullptr) body->run();
    const unobserved paused(observed());
    for (const node_index next : successors_of(index)) {
      if (points_[next]) points_[next]->signal(nullptr);
    }
    points_[index].reset();
  });
}

/// `spares` is a list, through `below`, of tasks that the caller has taken off a deque. Using those again keeps a run
/// within a few pages of the rooms. A step is pushed at most once in a run, so its own room is always free.
SPDAG_INLINE void graph_plan::push_step(node_index index, task*& spares) noexcept {
  task* ready = spares != nullptr ? std::exchange(spares, spares->below) : ::new (&rooms_[index]) step_task(*this);
  static_cast<step_task*>(ready)->index = index;
  push(*ready);
}

// The first successor to become ready runs next, with no push. If there is none, it goes on with the newest step on its
// deque, as the finish would, so that it can keep its spare tasks.
void graph_plan::run_from(node_index index, task* spares) {
  finish_scope& scope = *current_finish();
  for (;;) {
    if (SPDAG_UNLIKELY(is_raised())) attend();
    if (SPDAG_UNLIKELY(scope.errors.happened())) return;
    if (SPDAG_UNLIKELY(scope.observed != nullptr || observed_thread::is_traced())) {
      run_observed(index);
    } else if (node_body* body = steps_[index].body) {
      body->run();
    }
    const successor_range successors = successors_of(std::exchange(index, no_node));
    for (const node_index* next = successors.last; next != successors.first;) {
      if (!count_input(steps_[*--next])) continue;
      if (index != no_node) push_step(index, spares);
      index = *next;
    }
    if (index != no_node) continue;
    task* popped = scope.next_task();
    if (popped == nullptr) return;
    assert(popped->type == &step_task::its_type);
    index = static_cast<step_task*>(popped)->index;
    popped->below = std::exchange(spares, popped);
  }
}

void graph_plan::step_task::run(task& erased, bool execute) {
  if (!execute) return;
  auto& self = static_cast<step_task&>(erased);
  self.below = nullptr;
  self.plan.run_from(self.index, &self);
}

void graph_plan::run() {
  scope_guard undo([this] { reset(); });
  start_construct([&] {
    const scope_guard forget([this] { points_ = std::vector<point_ptr>(); });
    finish_scope scope(async_rule::passes_through);
    scope.run([&] {
      while (scope.observed != nullptr && points_.size() < step_count_)
        points_.push_back(scope.observed->fork(after_fork::unchanged));
      run_from(root_, nullptr);
    });
  });
  undo.dismiss();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
