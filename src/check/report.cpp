#include "check/report.hpp"

#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <iomanip>
#include <set>
#include <sstream>

#include "check/lasting.hpp"
#include "check/memory.hpp"
#include "check/ordering.hpp"
#include "check/symbols.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

using author = source_frame::author;
using frames = std::vector<source_frame>;

lasting<std::set<std::pair<site_id, site_id>>> seen_sites;
lasting<std::set<std::pair<std::string, std::string>>> seen_lines;
pid_t reporter = 0;  // The child of a fork() does not answer for its parent's races.

/// It takes no lock of stdio's, whose holder may be waiting for the turn.
void print(std::string_view text) noexcept {
  for (ssize_t done = 0; !text.empty() && (done >= 0 || errno == EINTR);) {
    done = write(STDERR_FILENO, text.data(), text.size());
    text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(done, 0)));
  }
}

frames::const_iterator first_of_user(const frames& all) {
  return std::find_if(all.begin(), all.end(), [](const source_frame& each) { return each.written_by == author::user; });
}

/// A function's name without its namespaces, arguments and template arguments.
std::string short_name(const std::string& function) {
  std::string name;
  int depth = 0;
  for (const char each : function) {
    if (each == '<' || each == '(' || each == '[') ++depth;
    if (depth == 0) name += each;
    if (each == '>' || each == ')' || each == ']') depth = std::max(depth - 1, 0);
  }
  for (const std::string_view noise : {" const", " noexcept", "spdag::v1::", "detail::"}) {
    for (std::size_t at = 0; (at = name.find(noise)) != std::string::npos;) name.erase(at, noise.size());
  }
  if (name.find("operator") != std::string::npos)
    return function.find("operator()") != function.npos ? "a callable" : function;
  name.erase(name.find_last_not_of(' ') + 1);
  return name.substr(name.rfind(' ') + 1);
}

struct construct_call {
  std::string name, place;
};

construct_call describe_call(const construct& whole) {
  backtrace calls = calls_round(whole.in_frame);
  if (calls.empty()) calls = whole.caller.calls.trace(0);
  const frames all = frames_of(calls);
  const auto user = first_of_user(all);
  construct_call found{"a construct", user != all.end() ? user->place : ""};
  for (auto each = all.begin(); each != user; ++each) {
    if (each->written_by == author::spdag) found.name = short_name(each->function);
  }
  return found;
}

/// The innermost construct round `task` that had begun before `strand` did, if there is one.
const construct* construct_round(const task_state& task, strand_id strand) {
  for (const task_state* each = &task; each->scope != nullptr && each->scope->as_construct() != nullptr;) {
    const construct* const whole = each->scope->as_construct();
    if (whole->last_before < strand) return whole;
    each = &whole->caller;
  }
  return nullptr;
}

/// The user's frames of an access. If it has none, spdag made it for the user, as in a sort.
frames shown_frames(const site& where) {
  frames all = frames_of(where.calls);
  if (first_of_user(all) == all.end()) return {all.begin(), all.begin() + (all.empty() ? 0 : 1)};
  all.erase(std::remove_if(all.begin(), all.end(), [](const auto& each) { return each.written_by != author::user; }),
            all.end());
  return all;
}

void write_frames(std::ostream& out, const frames& shown) {
  for (const source_frame& each : shown) {
    out << "    " << each.place;
    if (!each.function.empty()) out << " in " << short_name(each.function);
    out << '\n';
  }
}

void write_access(std::ostream& out, bool is_write, lock_set locks, const construct::task_name& task) {
  out << (is_write ? "  A write" : "  A read") << (locks != no_locks ? " under a lock" : "");
  if (const auto* index = std::get_if<std::int64_t>(&task)) out << " by iteration " << *index;
  if (const auto* index = std::get_if<std::uint64_t>(&task)) out << " by iteration " << *index;
  if (const auto* name = std::get_if<std::string_view>(&task)) out << " by " << std::quoted(*name);
  out << ":\n";
}

void write_location(std::ostream& out, std::uintptr_t address) {
  out << "spdag::check: race on " << reinterpret_cast<const void*>(address);
  if (const std::optional<heap_block> block = block_holding(address)) {
    out << ", at byte " << address - block->address << " of a block of " << block->size;
    const frames maker = block->site ? frames_of(site_of(*block->site).calls) : frames();
    if (const auto user = first_of_user(maker); user != maker.end()) out << " from " << user->place;
  } else if (const std::optional<std::string> name = variable_at(address)) {
    out << ", in the variable " << *name;
  } else if (is_on_a_stack(address)) {
    out << ", in a local variable";
  }
  out << '\n';
}

}  // namespace

void report_race(const access_record& earlier, const task_state& task, const access& made) {
  if (site_of(earlier.site).thread != task.thread) return;  // Too little is known of what orders the program's threads.
  // A block that was filled and then put in a locked table can be reached only afterwards, in any schedule.
  if (precedes_an_unlock(earlier.strand) && is_handed_over(task, made.cell_address)) return;
  const site_id later = task.site_at(made.return_address);
  if (!seen_sites->emplace(earlier.site, later).second) return;
  const scope_guard keep_errno([saved = errno] { errno = saved; });
  const frames first = shown_frames(site_of(earlier.site)), second = shown_frames(site_of(later));
  const auto line_of = [](const frames& shown) { return shown.empty() ? std::string() : shown.front().place; };
  const std::string first_line = line_of(first), second_line = line_of(second);
  if (std::exchange(reporter, getpid()) != getpid()) seen_lines->clear();
  if (!seen_lines->emplace(std::minmax(first_line, second_line)).second) return;

  const construct* const whole =
      site_of(earlier.site).is_submitted == task.is_submitted ? construct_round(task, earlier.strand) : nullptr;
  const auto name_at = [whole](strand_id id) { return whole != nullptr ? whole->name_at(id) : construct::task_name(); };
  std::ostringstream out;
  write_location(out, made.cell_address + static_cast<unsigned>(__builtin_ctz(earlier.bytes & made.bytes)));
  write_access(out, earlier.is_write, earlier.locks, name_at(earlier.strand));
  write_frames(out, first);
  write_access(out, made.is_write, task.locks, name_at(task.strand));
  write_frames(out, second);
  if (whole != nullptr) {
    const construct_call call = describe_call(*whole);
    out << "  They are parallel in " << call.name << (call.place.empty() ? "" : ", at ") << call.place << "\n";
  } else {
    out << "  They are parallel because one is in a task of submit, then or a task_group that nothing has waited for\n";
  }
  print(out.str());
}

bool report_total() noexcept {
  if (reporter != getpid()) return false;
  const std::size_t count = seen_lines->size();
  print("spdag::check: " + std::to_string(count) + (count == 1 ? " race\n" : " races\n"));
  return true;
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
