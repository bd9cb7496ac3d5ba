// record and label.
#include <spdag/fork_join.hpp>

#include "profile/profile_data.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// Runs `body` as the first strand of `whole`, and returns where that ended.
position run_first_strand(recording& whole, position start, action body) {
  meeting end(whole, std::move(start));
  {
    strand first(end, end.origin);
    const scope_guard stop([&] { first.pause(); });
    first.resume();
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
  strand* outer = strand::current();
  // A task can have only one observer. The race checker keeps it, and the recording sees the body as a single task.
  observed_task* const checked = program_observer::exists() ? observed() : nullptr;
  const unobserved paused(observed());
  promote_all();
  position start;
  start.label = observed_thread::current().label;
  const auto whole = std::make_shared<recording>(clock, checked != nullptr ? 0 : measure_overhead(clock), start.label);

  timeline events(running_scheduler());
  observed_thread::current().report(activity::running);
  for_each_activity([&](track_id track, activity doing) {
    if (doing != activity::away) events.assume(track, doing);
  });
  std::exception_ptr error;
  const position end = run_first_strand(*whole, start, [&] {
    try {
      checked != nullptr ? program_observer::run_as(*checked, body) : body();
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

void relabel(label_id name) noexcept {
  change_label(name);
  if (strand* timed = strand::current()) timed->begin_stretch(name);
}

}  // namespace

profile run_recorded(action body, strand_clock clock) {
  return profile(start_construct([&] { return record_here(body, clock != nullptr ? clock : timeline::now); }));
}

}  // namespace detail

label::label(std::string_view name) noexcept {
  detail::start_observers_from_environment();
  if (SPDAG_LIKELY(!detail::observed_thread::is_traced())) return;
  const detail::unobserved paused(detail::observed_thread::current().task());
  outer_ = detail::observed_thread::current().label;
  is_active_ = true;
  detail::relabel(detail::intern_label(name));
}

label::~label() {
  if (SPDAG_LIKELY(!is_active_)) return;
  const detail::unobserved paused(detail::observed_thread::current().task());
  detail::relabel(outer_);
}

}  // namespace v1
}  // namespace spdag
