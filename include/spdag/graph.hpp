#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <spdag/errors.hpp>
#include <string>
#include <type_traits>
#include <utility>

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

}  // namespace detail

/// Tasks and the order between them, in any acyclic shape, to be run as often as wanted.
///
/// One thread builds a graph at a time. Changing one while it runs throws usage_error.
class SPDAG_API graph {
 public:
  /// A handle to one task. It stays valid across `add` and moves of the graph, until the graph is destroyed.
  class SPDAG_API node {
   public:
    /// A handle to nothing, to be assigned to.
    node() noexcept = default;

    /// Has each of `later` wait for this node. Throws usage_error, and adds no edge, if one is of another graph.
    template <class... Nodes>
    void precede(const node& later, const Nodes&... more) const {
      link({later, more...}, true);
    }

    /// Has this node wait for each of `earlier`, likewise.
    template <class... Nodes>
    void succeed(const node& earlier, const Nodes&... more) const {
      link({earlier, more...}, false);
    }

   private:
    friend class graph;

    node(detail::graph_state* owner, std::uint32_t index) noexcept : owner_(owner), index_(index) {}
    void link(std::initializer_list<node> others, bool comes_first) const;

    detail::graph_state* owner_ = nullptr;
    std::uint32_t index_ = 0;
  };

  graph();
  /// `other` is left empty.
  graph(graph&& other) noexcept;
  graph& operator=(graph&& other) noexcept;
  ~graph();

  /// Adds a task that calls a copy of `f`. The name is for messages, drawings and profiles, and need not be unique.
  template <class F>
  node add(std::string name, F&& f) {
    using body = std::decay_t<F>;
    static_assert(std::is_invocable_v<body&>, "the callable of a graph's node must take no arguments");
    static_assert(std::is_void_v<std::invoke_result_t<body&>>,
                  "a graph's node has nowhere to put a result: return void");
    return add_body(std::move(name), std::make_unique<detail::node_body_for<body>>(std::in_place, std::forward<F>(f)));
  }

  template <class F>
  node add(F&& f) {
    return add(std::string(), std::forward<F>(f));
  }

  /// Runs each node once, after all that precede it. Only the first run after a change allocates for the nodes.
  ///
  /// Throws cycle_error before any node starts, and usage_error if the graph is running. If a node throws, no more
  /// start and one exception is rethrown. The graph can be run again after any of these, or after a cancellation.
  void run();

  /// Writes the graph in Graphviz's language.
  void write_dot(std::ostream& out) const;

 private:
  node add_body(std::string name, std::unique_ptr<detail::node_body> body);

  std::unique_ptr<detail::graph_state> state_;
};

}  // namespace v1
}  // namespace spdag
