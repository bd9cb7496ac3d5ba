#include "constructs/graph_state.hpp"

#include <cmath>
#include <unordered_map>

#include "text/quote.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// `quoted_name(i)` gives the i-th of the `length` nodes that lead round.
std::string describe_cycle(std::size_t length, function_ref<std::string(std::size_t)> quoted_name) {
  constexpr std::size_t most_named = 100;
  std::string text;
  for (std::size_t i = 0; i < std::min(length, most_named); ++i) text += quoted_name(i) + " -> ";
  if (length > most_named) text += '(' + std::to_string(length - most_named) + " more) -> ";
  return text + quoted_name(0);
}

}  // namespace

graph_state::~graph_state() {
  for (const std::shared_ptr<graph_anchor>& anchor : anchors_) anchor->target = nullptr;
  note_change();
  if (needs_destroying_) parts.bodies.for_each([](node_body* body) { body->~node_body(); });
}

node_index graph_state::add_special(std::string_view name, node_kind kind, graph_state* inner,
                                    const body_layout& layout, function_ref<node_body*(void*)> construct) {
  check_can_add(1, "a node");
  if (inner != nullptr && inner->anchors_.empty())
    inner->anchors_.push_front(std::make_shared<graph_anchor>(graph_anchor{inner}));
  std::list<special_node>& specials = made_extras().specials;
  std::list<special_node> added{{no_node, kind, inner != nullptr ? inner->anchors_.front() : nullptr}};
  added.front().index = add_node(name, layout, construct);
  specials.splice(specials.end(), added);
  return specials.back().index;
}

void graph_state::set_cost(node_index index, double cost) {
  if (!std::isfinite(cost) || cost < 0) {
    throw std::invalid_argument("spdag: the cost of " + quoted_name_of(index) +
                                " must be finite and not negative, but is " +
                                (std::isnan(cost) ? "NaN"
                                 : cost < 0       ? "negative"
                                                  : "infinite"));
  }
  if (is_running) refuse_while_running("a cost");
  std::vector<double>& costs = made_extras().costs;
  if (costs.size() <= index) costs.resize(std::size_t{index} + 1);
  costs[index] = cost;
  note_change();
}

std::string graph_state::name_of(node_index index) const {
  const std::string_view name = parts.name_of(index);
  return name.empty() ? "node " + std::to_string(index) : std::string(name);
}

std::string graph_state::quoted_name_of(node_index index) const { return '\'' + printable(name_of(index)) + '\''; }

std::vector<const special_node*> graph_state::specials_by_index() const {
  if (!extras || extras->specials.empty()) return {};
  std::vector<const special_node*> listed(parts.bodies.size());
  for (const special_node& each : extras->specials) listed[each.index] = &each;
  return listed;
}

graph_state& graph_state::inner_of(const special_node& holder) const {
  if (holder.inner->target == nullptr)
    throw usage_error("spdag: the inner graph of " + quoted_name_of(holder.index) + " has been destroyed");
  return *holder.inner->target;
}

// A search in depth with a stack of its own, since graphs may nest more deeply than calls can.
void graph_state::prepare_with_inner_graphs() {
  prepare();
  if (!extras) return;
  struct level {
    const graph_state* outer;
    std::list<special_node>::const_iterator next;
  };
  constexpr std::size_t finished = SIZE_MAX;
  std::vector<level> path{{this, extras->specials.begin()}};
  std::unordered_map<const graph_state*, std::size_t> places{{this, 0}};  // Where each lies on the path.
  while (!path.empty()) {
    level& last = path.back();
    if (last.next == last.outer->extras->specials.end()) {
      places[last.outer] = finished;
      path.pop_back();
      continue;
    }
    const special_node& holder = *last.next++;
    if (!holder.inner) continue;
    graph_state& inner = last.outer->inner_of(holder);
    inner.prepare();
    if (!inner.extras) continue;
    const auto [known, is_new] = places.try_emplace(&inner, path.size());
    if (is_new) {
      path.push_back({&inner, inner.extras->specials.begin()});
    } else if (const std::size_t first = known->second; first != finished) {
      throw cycle_error("spdag: a graph contains itself: " + describe_cycle(path.size() - first, [&](std::size_t i) {
                          return path[first + i].outer->quoted_name_of(std::prev(path[first + i].next)->index);
                        }));
    }
  }
}

graph_runner& graph_state::runner() {
  assert(is_running);
  prepared_graph& prepared = prepare();
  if (!prepared.runner) prepared.runner = std::make_unique<graph_runner>(*this, prepared.plan);
  return *prepared.runner;
}

void graph_state::take_place_of(graph_state& replaced) noexcept {
  for (const std::shared_ptr<graph_anchor>& anchor : replaced.anchors_) anchor->target = this;
  // An anchor that no node shares would otherwise be handed on by every assignment.
  replaced.anchors_.remove_if([](const std::shared_ptr<graph_anchor>& anchor) { return anchor.use_count() == 1; });
  anchors_.splice_after(anchors_.before_begin(), replaced.anchors_);
}

void graph_state::clear() noexcept {
  graph_state keeper;
  keeper.take_place_of(*this);
  this->~graph_state();
  (::new (this) graph_state)->take_place_of(keeper);
}

void graph_state::refuse_while_running(const char* what) {
  throw usage_error(std::string("spdag: cannot add ") + what + " to a graph while it is running");
}

void graph_state::add_name(node_index index, std::string_view name) {
  auto* copy = static_cast<char*>(memory_.allocate(name.size(), 1));
  name.copy(copy, name.size());
  parts.names.make_room(index + 1 - parts.names.size(), memory_);
  while (parts.names.size() < index) parts.names.push_back({});
  parts.names.push_back({copy, name.size()});
}

graph_extras& graph_state::made_extras() {
  if (!extras) extras = std::make_unique<graph_extras>();
  return *extras;
}

prepared_graph& graph_state::prepare_afresh() {
  auto fresh = std::make_unique<prepared_graph>(parts);
  if (const std::vector<node_index> cycle = fresh->plan.find_cycle(); !cycle.empty()) {
    throw cycle_error("spdag: the graph has a cycle: " +
                      describe_cycle(cycle.size(), [&](std::size_t i) { return quoted_name_of(cycle[i]); }));
  }
  prepared_graph* earlier = nullptr;
  return prepared_.compare_exchange_strong(earlier, fresh.get()) ? *fresh.release() : *earlier;
}

void graph_state::drop_prepared() noexcept { delete prepared_.exchange(nullptr); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
