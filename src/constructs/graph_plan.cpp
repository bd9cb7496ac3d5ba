#include "constructs/graph_plan.hpp"

#include <algorithm>
#include <spdag/detail/scope_guard.hpp>
#include <spdag/profile.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr node_index no_node = UINT32_MAX;

/// Gives the edges of each node that has too many at its `hub` end to relays, in groups of neighbours.
void add_relays(std::vector<graph_edge>& edges, node_index& count, node_index graph_edge::* hub,
                node_index graph_edge::* rim) {
  struct fan {
    std::uint32_t width = 0;
    std::uint32_t seen = 0;
    node_index relay = no_node;
  };
  std::vector<fan> fans(count);
  // Each round looks only at the edges that the last one added.
  for (std::size_t first = 0, last = edges.size(); first < last; first = std::exchange(last, edges.size())) {
    for (std::size_t e = first; e < last; ++e) fans[edges[e].*hub] = {};
    for (std::size_t e = first; e < last; ++e) ++fans[edges[e].*hub].width;
    for (std::size_t e = first; e < last; ++e) {
      fan& wide = fans[edges[e].*hub];
      if (wide.width <= graph_plan::widest) continue;
      if (wide.seen++ % graph_plan::widest == 0) {
        edges.push_back(graph_edge(edges[e]));
        edges.back().*rim = wide.relay = count++;
      }
      edges[e].*hub = wide.relay;
    }
  }
}

}  // namespace

graph_plan::graph_plan(const std::vector<std::unique_ptr<node_body>>& bodies, std::vector<graph_edge> edges)
    : root_(static_cast<node_index>(bodies.size())) {
  std::vector<bool> has_input(root_);
  for (const graph_edge& edge : edges) has_input[edge.to] = true;
  for (node_index index = 0; index < root_; ++index) {
    if (!has_input[index]) edges.push_back({root_, index});
  }
  node_index count = root_ + 1;
  add_relays(edges, count, &graph_edge::to, &graph_edge::from);
  add_relays(edges, count, &graph_edge::from, &graph_edge::to);

  steps_ = std::vector<step>(count + std::size_t{1});
  for (node_index index = 0; index < root_; ++index) steps_[index].body = bodies[index].get();
  for (const graph_edge& edge : edges) {
    ++steps_[edge.from].first_successor;
    ++steps_[edge.to].inputs;
  }
  for (node_index index = 0; index < count; ++index) steps_[index + 1].first_successor += steps_[index].first_successor;
  successors_.resize(edges.size());
  for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge)
    successors_[--steps_[edge->from].first_successor] = edge->to;
  tasks_ = std::vector<step_task>(count);
  for (step_task& each : tasks_) each.plan = this;
  reset();
}

// Peels off the steps whose inputs have all gone. Each that is left has a predecessor that is left too, so following
// those must come round.
std::vector<node_index> graph_plan::find_cycle() const {
  const auto count = static_cast<node_index>(tasks_.size());
  std::vector<std::uint32_t> peeled_inputs(count);
  for (std::vector<node_index> ready{root_}; !ready.empty();) {
    const node_index index = ready.back();
    ready.pop_back();
    for (const node_index next : successors_of(index)) {
      if (++peeled_inputs[next] == steps_[next].inputs) ready.push_back(next);
    }
  }
  std::vector<node_index> predecessor(count, no_node);
  node_index inside = no_node;
  for (node_index index = 0; index < count; ++index) {
    if (peeled_inputs[index] == steps_[index].inputs) continue;
    for (const node_index next : successors_of(index)) predecessor[next] = index;
    inside = index;
  }
  if (inside == no_node) return {};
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
  std::uint32_t width = 0;
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    width = std::max({width, steps_[index].inputs, steps_[index + 1].first_successor - steps_[index].first_successor});
  }
  return width;
}

void graph_plan::reset() noexcept {
  for (step& each : steps_) each.waiting.store(each.inputs, std::memory_order_relaxed);  // Needs no pair: nothing runs.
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
  const std::string_view name = body != nullptr ? std::string_view((*names_)[index]) : std::string_view();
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
  });
}

// The first successor to become ready runs next, with no push.
void graph_plan::run_from(node_index index) {
  const finish_scope& scope = *current_finish();
  while (index != no_node) {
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
      if (index != no_node) push(tasks_[index]);
      index = *next;
    }
  }
}

void graph_plan::step_task::run(task& erased, bool execute) {
  const auto& self = static_cast<step_task&>(erased);
  if (execute) self.plan->run_from(static_cast<node_index>(&self - self.plan->tasks_.data()));
}

void graph_plan::run(const std::vector<std::string>& names) {
  scope_guard undo([this] { reset(); });
  start_construct([&] {
    names_ = &names;
    const scope_guard forget([this] { points_ = std::vector<point_ptr>(); });
    finish_scope scope(async_rule::passes_through);
    scope.run([&] {
      while (scope.observed != nullptr && points_.size() < tasks_.size())
        points_.push_back(scope.observed->fork(after_fork::unchanged));
      run_from(root_);
    });
  });
  undo.dismiss();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
