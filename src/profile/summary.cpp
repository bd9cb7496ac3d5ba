// A finished profile, and its summary in words.
#include <algorithm>

#include "profile/profile_data.hpp"
#include "text/numbers.hpp"
#include "text/quote.hpp"

namespace spdag {
inline namespace v1 {
namespace {

using detail::duration_text;
using detail::with_one_decimal;

constexpr std::size_t most_labels_shown = 10;

std::string padded(const std::string& text, std::size_t width) {
  return std::string(width - std::min(width - 1, text.size()), ' ') + text;
}

std::string percent(std::int64_t part, std::int64_t whole) {
  return with_one_decimal(whole > 0 ? 100 * static_cast<double>(part) / static_cast<double>(whole) : 0) + '%';
}

std::string headline(const profile& measured, const detail::profile_data& data) {
  return "work " + duration_text(data.total.work) + ", span " + duration_text(data.span) + ", parallelism " +
         with_one_decimal(measured.parallelism());
}

/// A greedy scheduler needs at most (work - span) / workers + span.
std::string speed_up_bounds(double parallelism) {
  std::string workers = "  workers ", least = "  at least", most = "  at most ";
  for (int count = 2; count <= 256; count *= 2) {
    workers += padded(std::to_string(count), 7);
    least += padded(with_one_decimal(parallelism / ((parallelism - 1) / count + 1)), 7);
    most += padded(with_one_decimal(std::min<double>(count, parallelism)), 7);
  }
  return "Speed-up, if stealing is free and memory keeps up:\n" + workers + '\n' + least + '\n' + most + '\n';
}

std::string critical_labels(const detail::profile_data& data) {
  std::string text = "Critical path:\n";
  for (std::size_t i = 0; i < std::min(data.shares.size(), most_labels_shown); ++i) {
    const auto [label, time] = data.shares[i];
    text += padded(duration_text(time), 11) + padded(percent(time, data.span), 8) + "  " +
            detail::printable(detail::text_of(label)) + '\n';
  }
  return data.shares.size() > most_labels_shown ? text + "  and shorter stretches under more labels\n" : text;
}

std::string workers_time(const detail::trace& events) {
  const auto spent = [&](detail::activity doing) { return events.spent[static_cast<std::size_t>(doing)]; };
  const std::int64_t running = spent(detail::activity::running), searching = spent(detail::activity::searching),
                     sleeping = spent(detail::activity::sleeping);
  const std::int64_t all = running + searching + sleeping;
  std::string text = "Workers, in the " + duration_text(events.ended - events.began) + " of this run: running " +
                     percent(running, all) + ", searching " + percent(searching, all) + ", sleeping " +
                     percent(sleeping, all) + "; " + std::to_string(events.steals) + " steals\n";
  if (events.dropped == 0) return text;
  return text + "The trace is capped at " + std::to_string(events.events.size()) + " events, and lacks the last " +
         std::to_string(events.dropped) + ".\n";
}

}  // namespace

std::chrono::duration<double> profile::work() const noexcept { return std::chrono::nanoseconds(data_->total.work); }

std::chrono::duration<double> profile::span() const noexcept { return std::chrono::nanoseconds(data_->span); }

double profile::parallelism() const noexcept { return data_->span > 0 ? work() / span() : 1; }

void profile::write_dot(std::ostream& out) const {
  data_->dag.write_dot(out, data_->last,
                       headline(*this, *data_) + "\nThe critical path is red. Deep boxes are folded sub-dags.");
}

void profile::write_trace(std::ostream& out) const { data_->events.write_json(out); }

std::ostream& operator<<(std::ostream& out, const profile& self) {
  const detail::profile_data& data = *self.data_;
  detail::write(out, headline(self, data) + ", in " + std::to_string(data.total.tasks) +
                         (data.total.tasks == 1 ? " task\n" : " tasks\n") + speed_up_bounds(self.parallelism()) +
                         critical_labels(data) + workers_time(data.events));
  if (detail::program_observer::exists())
    detail::write(out, "The race checker hides the tasks from record, so profile a build without it.\n");
  return out;
}

}  // namespace v1
}  // namespace spdag
