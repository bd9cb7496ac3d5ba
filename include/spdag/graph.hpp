#pragma once

/// @addtogroup topic_graphs

#include <spdag/detail/hide_macros.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <new>
#include <spdag/detail/function_ref.hpp>
#include <spdag/errors.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

class graph_state;

struct node_body {
  virtual ~node_body() = default;
  virtual void run() = 0;
};

template <class F>
class node_body_for final : public node_body {
 public:
  template <class G>
  node_body_for(std::in_place_t /*tag*/, G&& f) : f_(std::forward<G>(f)) {}
  void run() override { f_(); }

 private:
  F f_;
};

/// The predicate of a condition or a loop. Running it leaves its answer here.
struct predicate_body : node_body {
  bool answer = false;
};

template <class F>
class predicate_body_for final : public predicate_body {
 public:
  template <class G>
  predicate_body_for(std::in_place_t /*tag*/, G&& f) : f_(std::forward<G>(f)) {}
  void run() override { answer = static_cast<bool>(f_()); }

 private:
  F f_;
};

template <class F, class = void>
inline constexpr bool is_graph_predicate_v = false;

template <class F>
inline constexpr bool is_graph_predicate_v<F, std::void_t<decltype(static_cast<bool>(std::declval<F&>()()))>> = true;

/// What a graph needs to know to keep a node_body in its own memory.
struct body_layout {
  std::size_t size;
  std::size_t alignment;
  bool needs_destroying;
};

}  // namespace detail

/// Tasks and the order between them, in any acyclic shape, to be run as often as wanted.
///
/// One thread builds a graph at a time. Changing one while it runs throws usage_error.
class SPDAG_API graph {
 public:
  /// A handle to one task. It stays valid across `add` and moves of the graph, until the graph is destroyed.
  class SPDAG_API node {
   public:
    /// Makes a handle to nothing, to be assigned to.
    node() noexcept = default;

    /// Has each of `later` wait for this node. Throws usage_error, and adds no edge, if one is of another graph.
    template <class... Nodes>
    void precede(const node& later, const Nodes&... more) const {
      link({later, more...}, true);
    }

    /// Has this node wait for each of `earlier`. Throws usage_error, and adds no edge, if one is of another graph.
    template <class... Nodes>
    void succeed(const node& earlier, const Nodes&... more) const {
      link({earlier, more...}, false);
    }

    /// The name that it was added with, which may be empty. Throws usage_error for a handle to nothing.
    std::string name() const;

    /// Says how long the node takes, in any one unit; the default is 0. Once a graph has a cost, the ready node with
    /// the costliest path ahead of it starts first. Throws std::invalid_argument unless `cost` is finite and not
    /// negative, and usage_error for a handle to nothing.
    void set_cost(double cost) const;

    /// Whether two handles are to the same node, or both to nothing.
    friend bool operator==(const node& a, const node& b) noexcept {
      return a.owner_ == b.owner_ && a.index_ == b.index_;
    }
    /// Whether two handles are to different nodes, or just one is to nothing.
    friend bool operator!=(const node& a, const node& b) noexcept { return !(a == b); }

   private:
    friend class graph;

    node(detail::graph_state* owner, std::uint32_t index) noexcept : owner_(owner), index_(index) {}
    void link(std::initializer_list<node> others, bool comes_first) const;

    detail::graph_state* owner_ = nullptr;
    std::uint32_t index_ = 0;
  };

  /// What went wrong in run_keeping_going. Both lists hold nodes of that graph, in the order in which they were added.
  struct report {
    /// The nodes that threw. One that runs an inner graph is here once for each failure inside that.
    std::vector<std::pair<node, std::exception_ptr>> failed;
    /// The nodes that depend on those, directly or not, and so did not run.
    std::vector<node> skipped;
  };

  /// Makes a graph with no nodes.
  graph();
  /// Takes over the nodes of `other`, whose handles stay valid, and leaves `other` empty.
  graph(graph&& other) noexcept;
  /// Destroys this graph's nodes and takes over those of `other`. A graph that holds this one as an inner graph goes on
  /// to run the new nodes.
  graph& operator=(graph&& other) noexcept;
  /// Destroys the nodes and their callables. The graph must not be running. Running a graph that still holds this one
  /// as an inner graph then throws usage_error.
  ~graph();

  /// Adds a task that calls a copy of `f`. The name is for messages, drawings and profiles, and need not be unique.
  template <class F>
  node add(std::string name, F&& f) {  // NOLINT(*-unnecessary-value-param): the name may lie in `f`, which is moved.
    return emplace(name, std::forward<F>(f));
  }

  /// Adds a task with no name that calls a copy of `f`.
  template <class F>
  node add(F&& f) {
    return emplace({}, std::forward<F>(f));
  }

  /// Adds a node that runs the whole of `inner`, as it is at that time. `inner` is held by reference, which follows it
  /// if it is moved. If it is running already when the node starts, the node throws usage_error.
  node add_graph(std::string_view name, graph& inner);

  /// Adds a node that runs `inner` for as long as a copy of `predicate` says so. It asks before each round. `inner` is
  /// held by reference, as in add_graph().
  template <class Predicate>
  // NOLINTNEXTLINE(*-unnecessary-value-param): as in add.
  node add_while(std::string name, Predicate&& predicate, graph& inner) {
    return emplace_predicate(name, std::forward<Predicate>(predicate), &inner);
  }

  /// Adds a node that calls a copy of `predicate`. If that gives false, the nodes that directly follow are skipped, and
  /// so is any node whose predecessors were all skipped. That is not a cancellation.
  template <class Predicate>
  node add_condition(std::string name, Predicate&& predicate) {  // NOLINT(*-unnecessary-value-param): as in add.
    return emplace_predicate(name, std::forward<Predicate>(predicate), nullptr);
  }

  /// Runs each node once, after all that precede it. Only the first run after a change allocates for the nodes.
  ///
  /// Throws cycle_error before any node starts, and usage_error if the graph is running. If a node throws, no more
  /// start and one exception is rethrown. The graph can be run again after any of these, or after a cancellation.
  void run();

  /// Like run, but a node that throws stops only the nodes that depend on it, in inner graphs too. A cancellation still
  /// stops them all, and throws `cancelled`.
  report run_keeping_going();

  /// Like run, for just `targets` and what they depend on. Throws usage_error if one is not a node of this graph.
  void run_only(const std::vector<node>& targets);

  /// Like run_keeping_going(), for just `targets` and what they depend on. The report names no other node. Throws
  /// usage_error if a target is not a node of this graph.
  report run_keeping_going(const std::vector<node>& targets);

  /// Writes the graph in Graphviz's language, with inner graphs as clusters and conditions as diamonds.
  void write_dot(std::ostream& out) const;

 private:
  template <class F>
  node emplace(std::string_view name, F&& f) {
    using callable = std::decay_t<F>;
    static_assert(std::is_invocable_v<callable&>, "the callable of a graph's node must take no arguments");
    static_assert(std::is_void_v<std::invoke_result_t<callable&>>,
                  "a graph's node has nowhere to put a result: return void");
    using body = detail::node_body_for<callable>;
    static constexpr detail::body_layout layout{sizeof(body), alignof(body),
                                                !std::is_trivially_destructible_v<callable>};
    return add_body(name, layout, [&](void* room) -> detail::node_body* {
      return ::new (room) body(std::in_place, std::forward<F>(f));
    });
  }

  template <class F>
  node emplace_predicate(std::string_view name, F&& f, graph* inner) {
    using callable = std::decay_t<F>;
    static_assert(detail::is_graph_predicate_v<callable>,
                  "the predicate of a graph's condition or loop must take no arguments and return a bool");
    using body = detail::predicate_body_for<callable>;
    static constexpr detail::body_layout layout{sizeof(body), alignof(body),
                                                !std::is_trivially_destructible_v<callable>};
    return add_predicate(name, inner, layout, [&](void* room) -> detail::node_body* {
      return ::new (room) body(std::in_place, std::forward<F>(f));
    });
  }

  /// Runs the whole graph if `targets` is null.
  report run_reporting(const std::vector<node>* targets, bool keeps_going);

  /// `construct` makes a predicate_body. The node is a loop over `inner`, or a condition if that is null.
  node add_predicate(std::string_view name, graph* inner, const detail::body_layout& layout,
                     detail::function_ref<detail::node_body*(void*)> construct);
  node add_body(std::string_view name, const detail::body_layout& layout,
                detail::function_ref<detail::node_body*(void*)> construct);

  std::unique_ptr<detail::graph_state> state_;
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
