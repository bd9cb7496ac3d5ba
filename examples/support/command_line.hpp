// An example's arguments and exit status. Boost.Program_options does the parsing, in command_line.cpp, so that its
// headers are compiled once and not for every example.
#pragma once

#include <charconv>
#include <functional>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "printable.hpp"

namespace example {

/// Ends the program with its usage and the status 2.
struct bad_argument : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Stores one argument in a variable, or throws bad_argument.
struct argument {
  std::function<void(const std::string&)> store;
  bool is_number = false;
};

/// Any text, for a std::string or an optional one.
template <class Text>
argument text(Text& value) {
  return {[&value](const std::string& given) { value = given; }};
}

/// A number in [low, high], which messages call `name`.
template <class Number>
argument number(const char* name, Number& value, std::common_type_t<Number> low, std::common_type_t<Number> high) {
  const auto store = [name, &value, low, high](const std::string& given) {
    const char* end = given.data() + given.size();
    const auto [stop, error] = std::from_chars(given.data(), end, value);
    if (error == std::errc() && stop == end && value >= low && value <= high) return;
    std::ostringstream message;
    message << name << " must be a " << (std::is_integral_v<Number> ? "whole " : "") << "number from " << low << " to "
            << high << ", not " << in_quotes(given);
    throw bad_argument(message.str());
  };
  return {store, true};
}

/// A variable whose argument is not given keeps its value.
class command_line {
 public:
  command_line(const char* name, const char* usage) : name_(name), usage_(usage) {}

  /// --NAME
  void flag(const char* name, bool& is_given) { flags_[name] = &is_given; }
  /// --NAME VALUE
  void option(const char* name, argument value) { options_[name] = std::move(value); }
  /// The next argument that is not an option.
  void operand(argument value) { operands_.push_back(std::move(value)); }
  /// All further operands.
  void rest(std::vector<std::string>& values) { rest_ = &values; }
  /// Demands at least one operand, which the message calls `noun`.
  void require(const char* noun) { required_ = noun; }

  /// Stores the arguments, calls `program` and returns its exit status. An exception becomes a message and the status
  /// 1, or 2 for a bad argument. With -h or --help it only prints the usage.
  int run(int argc, char** argv, const std::function<int()>& program) const;

 private:
  bool store(const std::vector<std::string>& words) const;

  const char* name_;
  const char* usage_;
  std::map<std::string, bool*> flags_;
  std::map<std::string, argument> options_;
  std::vector<argument> operands_;
  std::vector<std::string>* rest_ = nullptr;
  const char* required_ = nullptr;
};

}  // namespace example
