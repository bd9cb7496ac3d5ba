#pragma once

/// @addtogroup topic_dag

#include <spdag/detail/hide_macros.hpp>

#include <memory>
#include <spdag/dag/incounter_policy.hpp>
#include <spdag/detail/block.hpp>
#include <spdag/detail/callable.hpp>
#include <spdag/errors.hpp>
#include <spdag/future.hpp>
#include <tuple>

namespace spdag {
inline namespace v1 {
namespace dag {
class vertex;
}  // namespace dag
namespace detail {

struct vertex_task;
struct join_vertex;
struct vertex_access;
template <class F>
struct body_task;
class dag_point;

struct body_deleter {
  void operator()(vertex_task* body) const noexcept;
};
using body_ptr = std::unique_ptr<vertex_task, body_deleter>;

template <class F>
SPDAG_INLINE body_ptr make_body(F&& f);

SPDAG_API void run_vertices(task& first, bool execute);
SPDAG_API void run_dag(body_ptr root, dag::incounter_policy policy);
SPDAG_API future<void> submit_dag(body_ptr root, dag::incounter_policy policy);

}  // namespace detail
namespace dag {

/// The right to continue a series-parallel dag at one point. A body is a callable that takes a `vertex&`.
///
/// Each of the four operations returns at once and uses the vertex up; a second throws usage_error. A body that returns
/// with its vertex unused signals it. A vertex may be moved away and used later from any thread, but destroying or
/// assigning over an unused one fails the dag with usage_error.
class SPDAG_API vertex {
 public:
  /// Makes a vertex that is already used up, to be assigned to.
  vertex() noexcept : where_() {}
  /// Takes over the place of `other` in its dag, and leaves `other` used up.
  vertex(vertex&& other) noexcept : where_(other.take()) {}
  /// Takes over the place of `other`. If this vertex was still unused, its dag fails with usage_error.
  vertex& operator=(vertex&& other) noexcept {
    const detail::place incoming = other.take();
    if (is_live()) drop();
    where_ = incoming;
    return *this;
  }
  /// Fails the dag with usage_error if this vertex is still unused.
  ~vertex() {
    if (is_live()) drop();
  }

  /// Continues the dag with two bodies that may run at once. It copies or moves both.
  template <class Left, class Right>
  void spawn(Left&& left, Right&& right) {
    require_live();
    detail::body_ptr first = detail::make_body(std::forward<Left>(left));
    detail::body_ptr second = detail::make_body(std::forward<Right>(right));
    require_live();
    spawn_bodies(*first.release(), *second.release());
  }

  /// Continues the dag with `first`, and starts `then` when all that `first` began has signalled. It copies or moves
  /// both. `then` lives until all of that has ended, after a failure too, so it can own the memory that `first` writes
  /// to.
  template <class First, class Then>
  void chain(First&& first, Then&& then) {
    require_live();
    detail::body_ptr before = detail::make_body(std::forward<First>(first));
    detail::body_ptr after = detail::make_body(std::forward<Then>(then));
    chain_bodies(*before, *after);
    std::ignore = before.release();
    std::ignore = after.release();
  }

  /// Ends this path of the dag.
  void signal();

  /// Ends this path and fails the dag: bodies not yet started are destroyed unrun, and `run` rethrows `error`. Throws
  /// usage_error, and leaves the vertex unused, if `error` is null.
  void fail(std::exception_ptr error);

 private:
  friend struct detail::vertex_access;
  template <class F>
  friend struct detail::body_task;

  struct unplaced {};
  explicit vertex(unplaced /*tag*/) noexcept {}

  bool is_live() const noexcept { return where_.finish != nullptr; }
  void require_live() const {
    if (SPDAG_UNLIKELY(!is_live())) throw_used();
  }
  detail::place take() noexcept {
    const detail::place taken = where_;
    where_.finish = nullptr;
    return taken;
  }

  [[noreturn]] static void throw_used();
  void spawn_bodies(detail::vertex_task& left, detail::vertex_task& right) noexcept;
  /// It owns the bodies unless it throws.
  void chain_bodies(detail::vertex_task& first, detail::vertex_task& then);
  void drop() noexcept;

  detail::place where_;
};

}  // namespace dag
namespace detail {

struct body_type : task_type {
  /// Calls the body. True if the task is gone, which it is if nothing else remains to be done with it.
  bool (*invoke)(vertex_task&);
  void (*destroy)(vertex_task&) noexcept;
};

/// A vertex that has yet to run.
struct vertex_task : loose_task {
  using loose_task::loose_task;

  const body_type& operations() const noexcept { return static_cast<const body_type&>(*type); }

  uninitialized<dag::vertex> own;  ///< Made when the task joins a dag, and used up before the task is destroyed.
  join_vertex* after;              ///< For the `then` of a chain, what it waited for.
  dag_point* origin;               ///< Set only if the dag is being observed, and then owned by the task.
};

inline void body_deleter::operator()(vertex_task* body) const noexcept { body->operations().destroy(*body); }

template <class F>
struct body_task : vertex_task {
  static bool invoke(vertex_task& self) {
    static_cast<body_task&>(self).body(self.own.get());
    if (self.own.get().is_live() || self.after != nullptr) return false;
    destroy(self);
    return true;
  }
  static void destroy(vertex_task& self) noexcept { block_for<body_task>::destroy(static_cast<body_task&>(self)); }
  static constexpr body_type its_type{{task_kind::loose, run_vertices}, invoke, destroy};

  template <class G>
  body_task(std::in_place_t /*tag*/, G&& f) : vertex_task(its_type), body(std::forward<G>(f)) {}

  callable_t<F> body;
};

template <class F>
SPDAG_INLINE body_ptr make_body(F&& f) {
  static_assert(std::is_invocable_v<std::decay_t<F>&, dag::vertex&>, "a body must take a spdag::dag::vertex&");
  return body_ptr(&block_for<body_task<std::decay_t<F>>>::make(this_worker(), std::in_place, std::forward<F>(f)));
}

}  // namespace detail
namespace dag {

/// Runs the dag that `root` begins, and returns when every body has returned and every vertex is used or destroyed.
/// Rethrows the first failure. Throws std::bad_alloc, before it begins, if there is no stack left to wait with.
template <class Body>
void run(Body&& root, incounter_policy policy = {}) {
  detail::run_dag(detail::make_body(std::forward<Body>(root)), policy);
}

/// Starts the dag that `root` begins as a job of the current scheduler, and returns its future at once. The future
/// holds the first failure, if any. The job holds no stack while it waits for moved vertices.
template <class Body>
future<void> submit(Body&& root, incounter_policy policy = {}) {
  return detail::submit_dag(detail::make_body(std::forward<Body>(root)), policy);
}

}  // namespace dag
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
