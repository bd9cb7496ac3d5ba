#include "scheduler/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "observer/observer.hpp"
#include "platform/cpus.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

[[noreturn]] void refuse(const char* name, const std::string& value, const std::string& rule) {
  throw std::invalid_argument(std::string("spdag: ") + name + " is " + value + ", but must be " + rule);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\n\v\f\r";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

/// Zero if the environment leaves the choice open.
unsigned workers_from_environment() {
  constexpr const char* name = "SPDAG_WORKERS";
  const char* value = std::getenv(name);
  const std::string_view digits = trim(value != nullptr ? value : "");
  if (digits.empty()) return 0;

  unsigned workers = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, workers);
  if (error != std::errc() || stop != end || workers > max_workers) {
    refuse(name, '"' + std::string(digits) + '"',
           "a whole number from 1 to " + std::to_string(max_workers) + ", or 0 for the default");
  }
  return workers;
}

}  // namespace

void check_ranges(const options& requested) {
  if (requested.workers > max_workers) {
    refuse("options::workers", std::to_string(requested.workers), "at most " + std::to_string(max_workers));
  }
  if (requested.stack_size < min_stack_size || requested.stack_size > max_stack_size) {
    refuse("options::stack_size", std::to_string(requested.stack_size) + " bytes",
           "from " + std::to_string(min_stack_size >> 10) + " KiB to " + std::to_string(max_stack_size >> 30) + " GiB");
  }
  if (requested.spin.count() < 0) {
    refuse("options::spin", std::to_string(requested.spin.count()) + " microseconds", "zero or more");
  }
  if (requested.max_blocking_threads == 0) refuse("options::max_blocking_threads", "0", "at least 1");
}

options resolve(options requested) {
  check_ranges(requested);
  if (requested.workers == 0) requested.workers = workers_from_environment();
  if (requested.workers == 0) requested.workers = std::min(available_cpus(), max_workers);
  if (program_observer::exists()) requested.workers = 1;
  return requested;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
