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

thief::back_off& thief::back_off_from(const worker& victim) noexcept {
  return (*back_offs_)[(reinterpret_cast<std::uintptr_t>(&victim) * 0x9e3779b97f4a7c15 >> 32) % back_offs_->size()];
}

bool thief::may_disturb(const worker& victim, time_point now) noexcept {
  if (back_off* last = std::exchange(last_asked_, nullptr)) {
    last->pause = unpaid_ <= 0ns ? 0ns : std::clamp(2 * last->pause, shortest_pause, longest_pause);
    last->until = now + last->pause;
  }
  return !back_offs_ || now >= back_off_from(victim).until;
}

taken_task thief::steal(worker& self, selector select, time_point now) noexcept {
  const bool is_first = !std::exchange(has_looked_, true), is_aimed = target_ != nullptr;
  worker& victim = is_aimed ? *std::exchange(target_, nullptr) : pick(self);
  const bool may_ask = may_disturb(victim, now);
  const bool is_promising = is_aimed || ((is_first || may_ask) && victim.queue.may_have_work());
  return is_promising && &victim != &self ? steal_from(victim, self, select, may_ask) : taken_task{};
}

bool thief::peek(worker& self, time_point now) noexcept {
  worker& victim = pick(self);
  if (may_disturb(victim, now) && victim.queue.may_have_work()) target_ = &victim;
  return target_ != nullptr;
}

bool thief::aim(worker& self, function_ref<bool(worker&)> has_work) noexcept {
  // It begins anywhere, so that thieves that wake together do not all choose one victim, nor one thief the same each
  // time.
  const worker_table& workers = self.scheduler->workers;
  const std::size_t start = self.env.random() % (workers.residents().size() + 1);
  worker* found = nullptr;
  const auto look = [&](worker& each) { found = found == nullptr && has_work(each) ? &each : found; };
  workers.for_each(look, start);
  if (found == nullptr) workers.for_each(look, 0, start);
  if (found != nullptr) target_ = found;
  return found != nullptr;
}

// Every other pick is a visitor, if there are any, since each is a caller or runs a job and so is likely to have work.
worker& thief::pick(worker& self) noexcept {
  const worker_table& workers = self.scheduler->workers;
  worker* visitor = nullptr;
  unsigned seen = 0;
  if (self.env.random() % 2 == 0) {
    workers.for_each(
        [&](worker& each) {
          if (&each != &self && self.env.random() % ++seen == 0) visitor = &each;
        },
        workers.residents().size());
  }
  return visitor != nullptr ? *visitor : pick_resident(self);
}

worker& thief::pick_resident(worker& self) noexcept {
  const std::vector<worker*>& residents = self.scheduler->workers.residents();
  if (self.slot() < residents.size() && residents.size() <= 2) return *residents[residents.size() - 1 - self.slot()];
  try {
    if (self.slot() < residents.size() && picks_++ % picks_per_table == 0) {
      note_cpu();
      std::vector<int> cpus(residents.size());
      for (std::size_t i = 0; i < cpus.size(); ++i) cpus[i] = residents[i]->stealing.cpu_;
      victims_.rebuild(self.scheduler->machine, cpus, self.slot());
    }
  } catch (const std::bad_alloc&) {  // The choice is uniform until there is memory.
  }
  const worker_table& workers = self.scheduler->workers;
  const bool is_weighed = victims_.slots() != 0;
  const std::size_t slot = is_weighed ? victims_.pick(self.env.random()) : self.env.random() % residents.size();
  worker* const other = workers.is_awake(slot) ? nullptr : workers.pick_awake(self.env.random());
  return other != nullptr ? *other : *residents[slot];
}

taken_task thief::steal_from(worker& victim, worker& self, selector select, bool may_ask) noexcept {
  const policy& own = self.fibers.confined().turns;
  taken_task stolen = victim.queue.try_steal(own.bound, select);
  if (!stolen && may_ask && victim.top.load() != nullptr) {
    assert(&victim != &self);
    const time_point asked = time_point::clock::now();
    if (victim.queue.request(promoter(victim, self), own.bound, select, [&] { return own.ready.has_woken(); }))
      self.counts.seizures.add();
    stolen = victim.queue.try_steal(own.bound, select);
    if (!back_offs_) back_offs_.reset(new (std::nothrow) back_off_table{});
    last_asked_ = back_offs_ ? &back_off_from(victim) : nullptr;
    unpaid_ = std::clamp<nanoseconds>(4 * (time_point::clock::now() - asked), least_worthwhile, always_worthwhile);
  }
  if (stolen) count_steal(victim.track);
  return stolen;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
