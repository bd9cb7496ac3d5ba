// A graph in Graphviz's language.
//
// Nodes are numbered through the whole drawing, so an inner graph that is used twice has two sets of them. Graphviz has
// no edges to clusters. So the cluster of node 7 holds an entry, n7, and an exit, n7_end, and the edges that lead to
// those are cut off at its border. Numbers go through to_string, since the stream may have a locale or a base.
#include <ostream>
#include <unordered_map>

#include "constructs/graph_state.hpp"
#include "text/quote.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

class graph_drawing {
 public:
  explicit graph_drawing(std::ostream& out) noexcept : out_(out) {}

  // This has a stack of its own, since graphs may nest more deeply than calls can.
  void draw(const graph_state& whole) {
    if (holds_graphs(whole)) line("compound=true;");
    drawn_.emplace(&whole, "the whole graph");
    enter(whole);
    while (!path_.empty()) {
      level& last = path_.back();
      last.next < last.shown->parts.bodies.size() ? draw_node(last, last.next++) : leave();
    }
  }

 private:
  /// One use of a graph.
  struct level {
    std::string number(node_index index) const { return std::to_string(first_number + index); }
    std::string entry(node_index index) const { return 'n' + number(index); }
    std::string exit(node_index index) const { return entry(index) + (is_cluster(index) ? "_end" : ""); }
    const special_node* special(node_index index) const { return specials.empty() ? nullptr : specials[index]; }
    bool is_cluster(node_index index) const { return special(index) != nullptr && special(index)->inner; }

    const graph_state* shown;
    std::size_t first_number;
    std::vector<const special_node*> specials;
    node_index next = 0;
  };

  static bool holds_graphs(const graph_state& outer) {
    return outer.extras && std::any_of(outer.extras->specials.begin(), outer.extras->specials.end(),
                                       [](const special_node& each) { return each.inner != nullptr; });
  }

  void line(const std::string& text) {
    constexpr std::size_t deepest_indent = 8;
    write(out_, std::string(2 * std::min(open_clusters_ + 1, deepest_indent), ' ') + text + '\n');
  }

  void enter(const graph_state& shown) {
    path_.push_back({&shown, numbers_used_, shown.specials_by_index()});
    numbers_used_ += shown.parts.bodies.size();
  }

  void leave() {
    const level left = std::move(path_.back());
    path_.pop_back();
    left.shown->parts.edges.for_each([&](graph_edge edge) { draw_edge(left, edge); });
    if (path_.empty()) return;
    std::vector<bool> has_input(left.next), has_output(left.next);
    left.shown->parts.edges.for_each([&](graph_edge edge) { has_output[edge.from] = has_input[edge.to] = true; });
    std::vector<std::string> sources, sinks;
    for (node_index index = 0; index < left.next; ++index) {
      if (!has_input[index]) sources.push_back(left.entry(index));
      if (!has_output[index]) sinks.push_back(left.exit(index));
    }
    close_cluster(sources, sinks);
  }

  void draw_node(const level& in, node_index index) {
    const std::string name = in.shown->name_of(index);
    if (in.is_cluster(index)) return draw_cluster(in, *in.special(index), name);
    line(in.entry(index) + " [label=" + dot_string(name) + (in.special(index) != nullptr ? ", shape=diamond];" : "];"));
  }

  void draw_edge(const level& in, graph_edge edge) {
    std::string ends;
    if (edge.from != edge.to && in.is_cluster(edge.from)) ends += " [ltail=cluster_" + in.number(edge.from) + ']';
    if (edge.from != edge.to && in.is_cluster(edge.to)) ends += " [lhead=cluster_" + in.number(edge.to) + ']';
    line(in.exit(edge.from) + " -> " + in.entry(edge.to) + ends + ';');
  }

  void draw_cluster(const level& in, const special_node& holder, const std::string& name) {
    const bool is_loop = holder.kind == node_kind::loop;
    line("subgraph cluster_" + in.number(holder.index) + " {");
    ++open_clusters_;
    line("label=" + dot_string(name) + "; style=rounded;");
    const std::string style = is_loop ? " [shape=point];" : " [shape=point, style=invis];";
    line(in.entry(holder.index) + style);
    line(in.exit(holder.index) + style);
    if (is_loop)
      line(in.entry(holder.index) + " -> " + in.exit(holder.index) + " [dir=back, style=dashed, label=\" repeat\"];");

    const graph_state* inner = holder.inner->target;
    if (inner == nullptr) return close_cluster_with_note("(destroyed)");
    // Drawing every use of a graph that holds others could take exponential time, or for ever if it contains itself.
    if (holds_graphs(*inner)) {
      const auto [first_use, is_new] = drawn_.try_emplace(inner, name);
      if (!is_new) return close_cluster_with_note("(the same as " + first_use->second + ')');
    }
    enter(*inner);
  }

  void close_cluster_with_note(const std::string& text) {
    const std::string note = 'n' + std::to_string(numbers_used_++);
    line(note + " [label=" + dot_string(text) + ", shape=plaintext];");
    close_cluster({note}, {note});
  }

  /// Puts the entry of the cluster above its nodes, and the exit below them.
  void close_cluster(const std::vector<std::string>& sources, const std::vector<std::string>& sinks) {
    const level& outer = path_.back();
    const node_index holder = outer.next - 1;
    const char* const style = outer.special(holder)->kind == node_kind::loop ? " [style=dashed];" : " [style=invis];";
    for (const std::string& source : sources) line(outer.entry(holder) + " -> " + source + style);
    for (const std::string& sink : sinks) line(sink + " -> " + outer.exit(holder) + style);
    --open_clusters_;
    line("}");
  }

  std::ostream& out_;
  std::vector<level> path_;
  std::unordered_map<const graph_state*, std::string> drawn_;  // Graphs that hold others, and where each was drawn.
  std::size_t numbers_used_ = 0;
  std::size_t open_clusters_ = 0;
};

}  // namespace
}  // namespace detail

void graph::write_dot(std::ostream& out) const {
  detail::write(out, "digraph {\n  node [shape=box];\n");
  if (state_) detail::graph_drawing(out).draw(*state_);
  detail::write(out, "}\n");
}

}  // namespace v1
}  // namespace spdag
