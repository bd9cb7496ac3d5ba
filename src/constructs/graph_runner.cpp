#include "constructs/graph_runner.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <spdag/profile.hpp>

#include "constructs/graph_state.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

graph_runner::graph_runner(const graph_state& its_graph, const graph_plan& plan)
    : graph_(its_graph),
      plan_(plan),
      steps_(plan.step_count()),
      specials_(its_graph.specials_by_index()),
      rooms_(make_uninitialized<ticket_room>(plan.step_count())) {
  if (graph_.extras && !graph_.extras->costs.empty())
    ranked_ = std::make_unique<ranked_set>(plan, graph_.extras->costs);
}

// Beginning and ending a run.

run_outcome graph_runner::run_all(graph_call& call) {
  for (node_index index = 0; index < plan_.step_count(); ++index) arm(index);
  return run(call, nullptr);
}

run_outcome graph_runner::run_only(const std::vector<node_index>& targets, graph_call& call) {
  if (first_predecessor_.empty()) list_predecessors();
  std::vector<node_index> selection;
  const scope_guard deselect([&] {
    for (const node_index index : selection) steps_[index].is_selected = false;
  });
  const auto select = [&](node_index index) {
    if (steps_[index].is_selected) return;
    selection.push_back(index);
    steps_[index].is_selected = true;
    arm(index);
  };
  select(plan_.root());
  for (const node_index target : targets) select(target);
  for (std::size_t done = 0; done < selection.size();) {
    const node_index index = selection[done++];
    std::for_each_n(predecessors_.begin() + first_predecessor_[index],
                    index == plan_.root() ? 0 : plan_.inputs_of(index), select);
  }
  return run(call, &selection);
}

void graph_runner::list_predecessors() {
  // Each step's place begins at the end of its list, and moves down to the start as the list is filled.
  std::vector<std::uint32_t> places(plan_.step_count());
  std::uint32_t total = 0;
  for (node_index index = 0; index < plan_.step_count(); ++index) places[index] = total += plan_.inputs_of(index);
  predecessors_.resize(total);
  for (node_index index = 0; index < plan_.step_count(); ++index) {
    for (const node_index next : plan_.successors_of(index)) predecessors_[--places[next]] = index;
  }
  first_predecessor_ = std::move(places);
}

// The stores need no pair, since nothing runs yet.
void graph_runner::arm(node_index index) noexcept {
  steps_[index].waiting.store(plan_.inputs_of(index), std::memory_order_relaxed);
  steps_[index].marks.store(index == plan_.root() ? follows_success : 0, std::memory_order_relaxed);
}

run_outcome graph_runner::run(graph_call& call, const std::vector<node_index>* selection) {
  run_state state{call, selection};
  if (ranked_) {
    ranked_->nodes.clear();
    ranked_->rights_given = 0;
  }
  run_ = &state;
  const scope_guard forget_run([this] { run_ = nullptr; });
  start_construct([&] {
    const scope_guard forget_points([&] { state.points.clear(); });
    finish_scope scope(async_rule::passes_through);
    scope.run([&] {
      if (scope.observed != nullptr) make_points(*scope.observed);
      run_from(plan_.root(), nullptr);
    });
  });
  if (state.failures.empty()) return {};
  std::stable_sort(state.failures.begin(), state.failures.end(),
                   [](const node_failure& a, const node_failure& b) { return a.index < b.index; });
  return {std::move(state.failures), list_skipped()};
}

std::vector<node_index> graph_runner::list_skipped() const {
  std::vector<node_index> skipped;
  const auto consider = [&](node_index index) {
    if (index < plan_.root() && (steps_[index].marks & follows_failure) != 0) skipped.push_back(index);
  };
  if (run_->selection == nullptr) {
    for (node_index index = 0; index < plan_.root(); ++index) consider(index);
  } else {
    for (const node_index index : *run_->selection) consider(index);
    std::sort(skipped.begin(), skipped.end());
  }
  return skipped;
}

void graph_runner::make_points(dag_point& whole) {
  run_->points.resize(plan_.step_count());
  for (node_index index = 0; index < plan_.step_count(); ++index) {
    if (is_in_run(index)) run_->points[index] = whole.fork(after_fork::unchanged);
  }
}

// Choosing the next step. As in graph_plan, a fiber goes on with one of the steps that it has made ready, or else with
// its newest ticket. `spares` lists the tickets that it has used, through `below`.

void graph_runner::run_from(node_index index, task* spares) {
  finish_scope& scope = *current_finish();
  for (;;) {
    if (SPDAG_UNLIKELY(is_raised())) attend();
    if (SPDAG_UNLIKELY(scope.errors.happened() || run_->call.has_stopped)) return;
    const node_index ready = visit(index, no_node);
    index = ranked_ ? share_out_by_rank(ready, spares) : share_out(ready, spares);
    if (index != no_node) continue;
    task* popped = scope.next_task();
    if (popped == nullptr) return;
    index = redeem(*popped, spares);
  }
}

/// Returns one of the list of `ready` steps, unless it is empty, and pushes tickets for the rest.
node_index graph_runner::share_out(node_index ready, task*& spares) noexcept {
  while (ready != no_node && steps_[ready].next != no_node)
    push_ticket(std::exchange(ready, steps_[ready].next), 1, spares);
  return ready;
}

node_index graph_runner::share_out_by_rank(node_index ready, task*& spares) {
  // Steps with no work are visited first, since a costly node behind one is as good as ready.
  node_index working = no_node;
  while (ready != no_node) {
    const node_index index = std::exchange(ready, steps_[ready].next);
    if (has_work(index)) {
      steps_[index].next = std::exchange(working, index);
    } else {
      ready = visit(index, ready);
    }
  }
  if (working == no_node) return no_node;
  std::unique_lock guard(ranked_->lock);
  const std::uint32_t first_right = ranked_->rights_given;
  std::uint32_t count = 0;
  for (; working != no_node; working = steps_[working].next, ++count) ranked_->nodes.add(working);
  ranked_->rights_given += count;
  const node_index first = ranked_->nodes.take_first();
  guard.unlock();
  share_out_rights(first_right, count, spares);
  return first;
}

/// Pushes tickets for all these rights but the first, which the caller has used.
void graph_runner::share_out_rights(std::uint32_t first, std::uint32_t count, task*& spares) noexcept {
  while (count > 1) {
    const std::uint32_t half = count / 2;
    count -= half;
    push_ticket(first + count, half, spares);
  }
}

/// No two tickets of a run have the same index, so the room with that index is free.
void graph_runner::push_ticket(node_index index, std::uint32_t rights, task*& spares) noexcept {
  task* pushed = spares != nullptr ? std::exchange(spares, spares->below) : ::new (&rooms_[index]) ticket(*this);
  static_cast<ticket*>(pushed)->index = index;
  static_cast<ticket*>(pushed)->rights = rights;
  push(*pushed);
}

/// Returns the step to visit, and keeps the ticket as a spare.
node_index graph_runner::redeem(task& taken, task*& spares) noexcept {
  assert(taken.type == &ticket::its_type);
  const auto& own = static_cast<ticket&>(taken);
  taken.below = std::exchange(spares, &taken);
  if (!ranked_) return own.index;
  std::unique_lock guard(ranked_->lock);
  const node_index first = ranked_->nodes.take_first();
  guard.unlock();
  share_out_rights(own.index, own.rights, spares);
  return first;
}

void graph_runner::ticket::run(task& erased, bool execute) {
  if (!execute) return;
  graph_runner& runner = static_cast<ticket&>(erased).runner;
  task* spares = nullptr;
  const node_index index = runner.redeem(erased, spares);
  runner.run_from(index, spares);
}

// Visiting a step.

/// Whether a ready step is a node that is not to be skipped.
bool graph_runner::has_work(node_index index) const noexcept {
  return index < plan_.root() && steps_[index].marks == follows_success;
}

/// Returns the list `ready`, with the steps that have now become ready in front of it.
node_index graph_runner::visit(node_index index, node_index ready) {
  const bool is_watched = !run_->points.empty() || observed_thread::is_traced();
  const std::uint8_t marks = SPDAG_UNLIKELY(is_watched) ? settle_observed(index) : settle(index);
  for (const node_index next : plan_.successors_of(index)) {
    if (is_in_run(next) && arrive(next, marks)) steps_[next].next = std::exchange(ready, next);
  }
  return ready;
}

/// True for a step's last input.
bool graph_runner::arrive(node_index index, std::uint8_t marks) noexcept {
  step& next = steps_[index];
  if (next.waiting == 1) {
    sanitizer::acquire(&next);
    // Needs no pair: the other inputs have arrived, and whoever runs the step gets it from this fiber.
    next.marks.store(next.marks | marks, std::memory_order_relaxed);
    return true;
  }
  if ((next.marks & marks) != marks) next.marks |= marks;
  sanitizer::release(&next);
  if (--next.waiting != 0) return false;
  sanitizer::acquire(&next);
  return true;
}

/// Runs or skips a step, and returns the marks for its successors.
std::uint8_t graph_runner::settle(node_index index) {
  if (has_work(index)) return attempt(index);
  const std::uint8_t marks = steps_[index].marks;
  return index < plan_.root() ? marks & follows_failure : marks;
}

std::uint8_t graph_runner::settle_observed(node_index index) {
  // A skipped node keeps its edges but not its name, so that it does not seem to have run.
  const std::string_view name = has_work(index) ? graph_.parts.name_of(index) : std::string_view();
  std::vector<point_ptr>& points = run_->points;
  if (points.empty()) {
    std::optional<label> named;
    if (!name.empty()) named.emplace(name);
    return settle(index);
  }
  std::uint8_t marks = 0;
  current_finish()->observed->run_task({points[index].get(), nullptr, name}, [&] {
    marks = settle(index);
    const unobserved paused(observed());
    for (const node_index next : plan_.successors_of(index)) {
      if (points[next]) points[next]->signal(nullptr);
    }
    points[index].reset();
  });
  return marks;
}

/// Runs a node, and deals with what it throws.
std::uint8_t graph_runner::attempt(node_index index) {
  if (!run_->call.keeps_going) {
    scope_guard stop([this] { run_->call.has_stopped = true; });
    const std::uint8_t marks = execute(index);
    stop.dismiss();
    return marks;
  }
  try {
    return execute(index);
  } catch (const cancelled&) {
    // Unless this run is cancelled, that came from other work, such as a future, and is a failure like any other.
    if (must_skip()) throw;
    note_failure(index, std::current_exception());
  } catch (...) {
    note_failure(index, std::current_exception());
  }
  return follows_failure;
}

std::uint8_t graph_runner::execute(node_index index) {
  node_body& body = *plan_.body_of(index);
  const special_node* special = specials_.empty() ? nullptr : specials_[index];
  if (special == nullptr) {
    body.run();
    return follows_success;
  }
  if (special->kind == node_kind::inner_graph) return run_inner(*special) ? follows_success : follows_failure;
  const auto holds = [&body] {
    body.run();
    return static_cast<predicate_body&>(body).answer;
  };
  if (special->kind == node_kind::condition) return holds() ? follows_success : follows_false;
  while (!run_->call.has_stopped && holds()) {
    if (!run_inner(*special)) return follows_failure;
  }
  return follows_success;
}

/// False if the call keeps going and the inner graph had failures, which are then on record as the holder's.
bool graph_runner::run_inner(const special_node& holder) {
  graph_state& inner = graph_.inner_of(holder);
  if (inner.is_running.exchange(true))
    throw usage_error("spdag: the inner graph of " + graph_.quoted_name_of(holder.index) + " is already running");
  const scope_guard done([&] { inner.is_running = false; });
  std::vector<node_failure> failures = inner.runner().run_all(run_->call).failures;
  for (node_failure& each : failures) note_failure(holder.index, std::move(each.error));
  return failures.empty();
}

void graph_runner::note_failure(node_index index, std::exception_ptr error) {
  // If there is no memory, the exception is destroyed only once the lock has been released.
  node_failure added{index, std::move(error)};
  const std::lock_guard guard(run_->failures_lock);
  run_->failures.push_back(std::move(added));
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
