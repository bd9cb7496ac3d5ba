// What a tool that observes a dataflow is told. The scheduler may forget a task that has ended, but a tool needs every
// edge that another schedule could have had. So this remembers each object for as long as the dataflow lasts.
#pragma once

#include <memory>
#include <spdag/dataflow.hpp>
#include <string>
#include <unordered_map>
#include <vector>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// A point may be null, if there was no memory for it.
using shared_point = std::shared_ptr<dag_point>;

/// One task's place in the dag.
struct flow_route {
  /// Calls `body` as a task of `whole`, once the task is ready.
  void run(dag_point& whole, action body) {
    for (const shared_point& source : sources) {
      if (start && source) start->signal(source.get());
    }
    whole.run_task({start.get(), nullptr, name}, [&] {
      body();
      const unobserved paused(observed());
      for (const shared_point& target : targets) {
        if (target) target->signal(nullptr);
      }
    });
  }

  std::string name;
  point_ptr start;
  std::vector<shared_point> sources, targets;
};

class flow_history {
 public:
  /// For the body, while it is paused. Throws std::bad_alloc.
  void add(flow_route& route, dag_point& whole, const flow_request& request) {
    const object_use* const end = request.uses + request.use_count;
    route.start = whole.fork(after_fork::unchanged);
    // All the sources are found first, so that a task that names an object twice does not follow itself.
    for (const object_use* use = request.uses; use != end; ++use) {
      const object& used = objects_[use->address];
      route.sources.push_back(use->writes && used.read ? used.read : used.written);
    }
    const shared_point written = route.targets.emplace_back(whole.fork(after_fork::unchanged));
    for (const object_use* use = request.uses; use != end; ++use) {
      if (use->writes) objects_[use->address] = {written, nullptr};
    }
    for (const object_use* use = request.uses; use != end; ++use) {
      object& used = objects_[use->address];
      if (used.written == written) continue;
      if (!used.read) used.read = whole.fork(after_fork::unchanged);
      route.targets.push_back(used.read);
    }
  }

 private:
  struct object {
    shared_point written;  ///< The end of its last write.
    shared_point read;     ///< The ends of all the reads since then.
  };

  std::unordered_map<const volatile void*, object> objects_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
