#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <cstddef>
#include <cstdint>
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
  node add(std::string name, F&& f) {  // NOLINT(*-unnecessary-value-param): the name may lie in `f`, which is moved.
    return emplace(name, std::forward<F>(f));
  }

  template <class F>
  node add(F&& f) {
    return emplace({}, std::forward<F>(f));
  }

  /// Runs each node once, after all that precede it. Only the first run after a change allocates for the nodes.
  ///
  /// Throws cycle_error before any node starts, and usage_error if the graph is running. If a node throws, no more
  /// start and one exception is rethrown. The graph can be run again after any of these, or after a cancellation.
  void run();

  /// Writes the graph in Graphviz's language.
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

  node add_body(std::string_view name, const detail::body_layout& layout,
                detail::function_ref<detail::node_body*(void*)> construct);

  std::unique_ptr<detail::graph_state> state_;
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
