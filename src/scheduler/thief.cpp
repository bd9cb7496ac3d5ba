#include "scheduler/promoter.hpp"
#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

// Sharing costs the owner about as much as the request costs the thief, which varies tenfold between machines. Work is
// worthwhile if it lasts for several requests, within these bounds.
constexpr nanoseconds least_worthwhile = 2us, always_worthwhile = 12us;
constexpr nanoseconds shortest_pause = 500ns, longest_pause = 100us;
// Threads move between CPUs, so the victims are weighed again after this many picks.
constexpr unsigned picks_per_table = 4096;

}  // namespace

bool thief::back_off::allows_request(time_point now) noexcept {
  if (std::exchange(has_asked, false)) {
    pause = gained >= worthwhile ? 0ns : std::clamp(2 * pause, shortest_pause, longest_pause);
    next_request = now + pause;
  }
  return now >= next_request;
}

taken_task thief::steal(worker& self, selector select, time_point now) noexcept {
  const bool may_ask = back_off_.allows_request(now);
  if (std::exchange(has_looked_, true) && !may_ask) return {};
  const worker_table& workers = self.scheduler->workers;
  const std::size_t residents = workers.residents().size();
  taken_task stolen;
  for (std::size_t attempt = self.slot() < residents ? 1 : 0; attempt < residents && !stolen; ++attempt) {
    stolen = steal_from(pick_resident(self), self, select, may_ask);
  }
  workers.for_each(
      [&](worker& visitor) {
        if (!stolen && &visitor != &self) stolen = steal_from(visitor, self, select, may_ask);
      },
      residents);
  return stolen;
}

worker& thief::pick_resident(worker& self) noexcept {
  const std::vector<worker*>& residents = self.scheduler->workers.residents();
  if (self.slot() < residents.size() && residents.size() == 2) return *residents[1 - self.slot()];
  try {
    if (self.slot() < residents.size() && picks_++ % picks_per_table == 0) {
      note_cpu();
      std::vector<int> cpus(residents.size());
      for (std::size_t i = 0; i < cpus.size(); ++i) cpus[i] = residents[i]->stealing.cpu_;
      victims_.rebuild(self.scheduler->machine, cpus, self.slot());
    }
  } catch (const std::bad_alloc&) {  // The choice is uniform until there is memory.
  }
  return *residents[victims_.slots() != 0 ? victims_.pick(self.env.random()) : self.env.random() % residents.size()];
}

taken_task thief::steal_from(worker& victim, worker& self, selector select, bool may_ask) noexcept {
  const policy& own = self.fibers.confined().turns;
  taken_task stolen = victim.queue.take(list_end::oldest, own.bound, select);
  if (!stolen && may_ask && victim.top.load() != nullptr) {
    assert(&victim != &self);
    const time_point asked = time_point::clock::now();
    if (victim.queue.request(promoter(victim, self), own.bound, select, [&] { return own.ready.has_woken(); }))
      self.counts.seizures.add();
    stolen = victim.queue.take(list_end::oldest, own.bound, select);
    back_off_.has_asked = true;
    back_off_.gained = 0ns;
    back_off_.worthwhile =
        std::clamp<nanoseconds>(4 * (time_point::clock::now() - asked), least_worthwhile, always_worthwhile);
  }
  if (stolen) count_steal(victim.track);
  return stolen;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
