// A sketch in Graphviz's language. Groups are unfolded, those with the most work first, while the picture has room.
#include <map>
#include <queue>
#include <set>

#include "profile/sketch.hpp"
#include "text/numbers.hpp"
#include "text/quote.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

class drawing {
 public:
  explicit drawing(const sketch& source)
      : source_(source), totals_(source.groups.size()), inner_(source.groups.size()), is_open_(source.groups.size()) {
    for (const sketch::box& each : source.boxes) totals_[each.group] += each.done;
    for (auto id = static_cast<group_id>(source.groups.size()); id-- > 1;) {
      totals_[source.groups[id].parent] += totals_[id];
      if (source.groups[id].boxes > 0) inner_[source.groups[id].parent].push_back(id);
    }
    unfold();
  }

  void write_to(std::ostream& out, box_id last, std::string_view title) const {
    std::set<std::string> critical;
    std::map<std::pair<std::string, std::string>, bool> edges;
    for (box_id id = 0; id < source_.boxes.size(); ++id) {
      for (const box_id from : source_.boxes[id].sources) edges[{shape_of(from).id, shape_of(id).id}];
    }
    for (box_id id = last; id != sketch::none; id = source_.boxes[id].longest_source) {
      critical.insert(shape_of(id).id);
      if (const box_id from = source_.boxes[id].longest_source; from != sketch::none)
        edges[{shape_of(from).id, shape_of(id).id}] = true;
    }

    write(out, "digraph {\n  graph [labelloc=t, ranksep=0.25, fontname=Helvetica, label=" + dot_string(title) + "];\n");
    write(
        out,
        "  node [shape=box, fontname=Helvetica, fontsize=11, color=gray40];\n  edge [color=gray60, arrowsize=0.6];\n");
    std::set<std::string> drawn;
    for (box_id id = 0; id < source_.boxes.size(); ++id) {
      const shape next = shape_of(id);
      if (drawn.insert(next.id).second)
        write(out, "  " + next.id + " [" + look_of(next) + (critical.count(next.id) != 0 ? marked : "") + "];\n");
    }
    for (const auto& [ends, is_critical] : edges) {
      if (ends.first != ends.second)
        write(out, "  " + ends.first + " -> " + ends.second + (is_critical ? " [color=red3, penwidth=2];\n" : ";\n"));
    }
    write(out, "}\n");
  }

 private:
  static constexpr const char* marked = ", color=red3, penwidth=2";

  struct shape {
    std::string id;
    label_id label;
    effort done;
  };

  void unfold() {
    std::priority_queue<std::pair<std::int64_t, group_id>> folded;
    folded.emplace(0, 0);
    for (std::size_t shapes = 1; !folded.empty();) {
      const group_id id = folded.top().second;
      folded.pop();
      const std::size_t opened = shapes - 1 + source_.groups[id].boxes + inner_[id].size() + (id == 0 ? 1 : 0);
      if (id != 0 && (source_.groups[id].is_full || opened > sketch::most_drawn)) continue;
      is_open_[id] = true;
      shapes = opened;
      for (const group_id inner : inner_[id]) folded.emplace(totals_[inner].work, inner);
    }
  }

  /// The box itself, or the outermost folded group round it.
  shape shape_of(box_id id) const {
    const sketch::box& own = source_.boxes[id];
    if (is_open_[own.group]) return {'b' + std::to_string(id), own.label, own.done};
    group_id folded = own.group;
    while (!is_open_[source_.groups[folded].parent]) folded = source_.groups[folded].parent;
    return {'g' + std::to_string(folded), source_.groups[folded].label, totals_[folded]};
  }

  /// What did next to nothing is a dot, unless it is the first with its label.
  std::string look_of(const shape& next) const {
    const bool is_first = next.label != no_label && labels_shown_.insert(next.label).second;
    if (!is_first && next.done.tasks <= 1 && next.done.work <= totals_[0].work / 2000) return "shape=point, width=0.07";
    std::string text = next.label != no_label ? std::string(text_of(next.label)) + '\n' : "";
    text += duration_text(next.done.work);
    if (next.done.tasks <= 1) return "label=" + dot_string(text);
    return "shape=box3d, label=" + dot_string(text + " in " + std::to_string(next.done.tasks) + " tasks");
  }

  const sketch& source_;
  std::vector<effort> totals_;
  std::vector<std::vector<group_id>> inner_;
  std::vector<bool> is_open_;
  mutable std::set<label_id> labels_shown_;
};

}  // namespace

void sketch::write_dot(std::ostream& out, box_id last, std::string_view title) const {
  drawing(*this).write_to(out, last, title);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
