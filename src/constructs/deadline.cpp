#include <spdag/deadline.hpp>

#include "platform/timer.hpp"

namespace spdag {
inline namespace v1 {

class detail::deadline_timer final : timer {
 public:
  deadline_timer(cancellation& source, time_limit limit) : timer(timer_kind::deadline), source_(source) {
    if (limit == time_limit::min()) {
      source.request();
    } else if (limit != time_limit::max()) {
      set(limit);
    }
  }

  using timer::clear;

 private:
  // A request is safe in a signal handler, and so also under the timers' lock.
  void expire() noexcept override { source_.request(); }

  cancellation& source_;
};

void deadline::start(cancellation& source, detail::time_limit limit) {
  timer_.construct_from([&] { return detail::deadline_timer(source, limit); });
}

deadline::~deadline() {
  timer_.get().clear();  // Not in its destructor, which writes the vtable pointer that an expiry reads.
  timer_.destroy();
}

}  // namespace v1
}  // namespace spdag
