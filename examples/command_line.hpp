// What the examples share: reading a number, and turning an exception into a message and an exit status.
#pragma once

#include <charconv>
#include <cstdio>
#include <exception>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace example {

using arguments = std::vector<std::string>;

struct bad_argument : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The program's one optional argument, called `name` in messages. Throws bad_argument unless it is in [low, high].
template <class Number>
Number sole_number(const arguments& given, std::string_view name, Number fallback, Number low, Number high) {
  if (given.empty()) return fallback;
  if (given.size() > 1) throw bad_argument("unexpected argument '" + given[1] + "'");
  const std::string& text = given[0];
  const char* end = text.data() + text.size();
  Number value{};
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc() && stop == end && value >= low && value <= high) return value;

  std::ostringstream message;
  message << name << " must be a " << (std::is_integral_v<Number> ? "whole " : "") << "number from " << low << " to "
          << high << ", not '" << text << "'";
  throw bad_argument(message.str());
}

/// Calls `program` and returns its exit status: 2 for a bad argument, 1 for any other failure.
inline int run(int argc, char** argv, const char* name, const char* usage, int (*program)(const arguments&)) {
  try {
    const arguments given(argv + (argc > 0 ? 1 : 0), argv + argc);
    int status = 0;
    if (!given.empty() && (given[0] == "-h" || given[0] == "--help")) {
      std::printf("usage: %s %s\n", name, usage);
    } else {
      status = program(given);
    }
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw std::runtime_error("cannot write the output");
    return status;
  } catch (const bad_argument& error) {
    std::fprintf(stderr, "%s: %s\nusage: %s %s\n", name, error.what(), name, usage);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return 1;
  }
}

}  // namespace example
