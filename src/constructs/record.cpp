// record and label.
#include <spdag/fork_join.hpp>

#include "profile/profile_data.hpp"
#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

struct last_meeting final : meeting {
  using meeting::meeting;
  virtual ~last_meeting() = default;
};

/// Runs `body` as the first strand of `whole`, and returns where that ended.
position run_first_strand(recording& whole, position start, action body) {
  last_meeting end(whole, std::move(start));
  {
    const strand first(end, end.origin);
    body();
  }
  return end.longest(end.origin);
}

/// What the clock shows for a stretch that only leaves one hook and enters the next. Taking the best round errs towards
/// too much work, which matters less than a negative amount.
std::int64_t measure_overhead(strand_clock clock) {
  constexpr int rounds = 12, forks = 24;
  position undrawn;
  undrawn.label = observed_thread::current().label;
  undrawn.group = sketch::none;
  std::int64_t least = INT64_MAX;
  for (int round = 0; round < rounds; ++round) {
    const auto trial = std::make_shared<recording>(clock, 0, no_label);
    run_first_strand(*trial, undrawn, [] {
      for (int i = 0; i < forks; ++i) fork_join([] {}, [] {});
    });
    least = std::min(least, trial->snapshot().total().work / (3 * forks + 1));
  }
  return least;
}

std::shared_ptr<const profile_data> record_here(action body, strand_clock clock) {
  worker& self = worker::here();
  strand* outer = strand::current();
  const off_the_clock paused(outer);
  self.promote_all();
  position start;
  start.label = observed_thread::current().label;
  const auto whole = std::make_shared<recording>(clock, measure_overhead(clock), start.label);

  timeline events(&self.scheduler());
  observed_thread::current().report(activity::running);
  for (std::size_t i = 0; i < self.scheduler().seats.size(); ++i) {
    const worker& seat = self.scheduler().seats[i];
    if (const activity doing = seat.doing; doing != activity::away) events.assume(seat.track, doing);
  }
  std::exception_ptr error;
  const position end = run_first_strand(*whole, start, [&] {
    try {
      body();
    } catch (...) {
      error = std::current_exception();
    }
  });
  trace gathered = events.take();

  sketch dag = whole->snapshot();
  effort total = dag.total();
  total.work = std::max(total.work, end.length);  // Part of the path may lie in jobs that have yet to end.
  if (outer != nullptr) {
    outer->at.length += end.length;
    outer->at.unsettled += end.length;
    outer->done += {total.work, total.tasks - 1};
  }
  if (error) std::rethrow_exception(error);
  if (whole->ran_out_of_memory) throw std::bad_alloc();
  return std::make_shared<const profile_data>(
      profile_data{std::move(dag), total, end.length, end.box, end.shares(), std::move(gathered)});
}

void change_label(label_id name) noexcept {
  strand* timed = strand::current();
  // Promotion gives a task the label of the moment, so nothing forked under the old one may stay private.
  if (worker* self = worker::current(); self != nullptr) self->change_label(name);
  if (timed != nullptr) timed->begin_stretch(name);
  observed_thread::current().show(name);
}

}  // namespace

profile run_recorded(action body, strand_clock clock) {
  return profile(start_construct([&] { return record_here(body, clock != nullptr ? clock : timeline::now); }));
}

}  // namespace detail

label::label(std::string_view name) noexcept {
  detail::timeline::start_from_environment();
  if (SPDAG_LIKELY(!detail::timeline::any())) return;
  const detail::off_the_clock paused(detail::strand::current());
  outer_ = detail::observed_thread::current().label;
  is_active_ = true;
  detail::change_label(detail::intern_label(name));
}

label::~label() {
  if (SPDAG_LIKELY(!is_active_)) return;
  const detail::off_the_clock paused(detail::strand::current());
  detail::change_label(outer_);
}

}  // namespace v1
}  // namespace spdag
