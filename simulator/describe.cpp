// The state of a worker, for the report of a hang.
#include <cstdio>

#include "machine.hpp"
#include "scheduler/scheduler_state.hpp"

namespace simulator {

void describe_worker(const void* worker) noexcept {
  using namespace spdag::detail;
  const auto& base = *static_cast<const worker_base*>(static_cast<const worker_state*>(worker));
  if (base.scheduler == nullptr) {
    static_cast<void>(std::fputs(", outside any scheduler\n", stderr));
    return;
  }
  constexpr std::array<const char*, 4> activities{"off duty", "running", "searching", "sleeping"};
  const auto& self = static_cast<const spdag::detail::worker&>(base);
  const confinement& here = self.fibers.confined();
  static_cast<void>(std::fprintf(
      stderr, ", worker %zu is %s and %s; deque %s, %zu public, %zu helpers, %zu set aside%s%s%s\n", self.slot(),
      activities.at(static_cast<std::size_t>(self.doing.load())), here.turns.bound != nullptr ? "confined" : "free",
      self.newest() != nullptr ? "in use" : "empty", self.queue.public_size(), here.helpers,
      here.turns.ready.current().size(), here.turns.ready.has_woken() ? ", a fiber woken" : "",
      self.mailbox.is_empty() ? "" : ", mail", self.scheduler->inbox.is_empty() ? "" : ", jobs in the inbox"));
}

}  // namespace simulator
