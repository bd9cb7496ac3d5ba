#include "command_line.hpp"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <cstdio>

namespace example {

namespace po = boost::program_options;

// Returns false if the user asks for help.
bool command_line::store(const std::vector<std::string>& words) const {
  po::options_description known;
  known.add_options()("help,h", "");
  for (const auto& each : flags_) known.add_options()(each.first.c_str(), "");
  for (const auto& each : options_) known.add_options()(each.first.c_str(), po::value<std::string>());
  // An abbreviation in a script would break as soon as another option began the same way.
  constexpr int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
  const po::parsed_options parsed =
      po::command_line_parser(words).options(known).style(style).allow_unregistered().run();

  std::size_t operands = 0;
  for (const po::option& each : parsed.options) {
    const argument* next = operands < operands_.size() ? &operands_[operands] : nullptr;
    if (each.unregistered) {
      // To the parser a negative number is an unknown option, but the number's range is the better explanation.
      const std::string& word = each.original_tokens.at(0);
      if (next != nullptr && next->is_number && word[1] != '-') next->store(word);
      throw bad_argument("unknown option " + in_quotes(word));
    }
    if (each.string_key == "help") return false;
    if (flags_.count(each.string_key) != 0) {
      *flags_.at(each.string_key) = true;
    } else if (options_.count(each.string_key) != 0) {
      options_.at(each.string_key).store(each.value.at(0));
    } else {
      const std::string& word = each.original_tokens.at(0);
      if (next == nullptr && rest_ == nullptr) throw bad_argument("unexpected argument " + in_quotes(word));
      next != nullptr ? next->store(word) : rest_->push_back(word);
      ++operands;
    }
  }
  if (operands == 0 && required_ != nullptr) throw bad_argument(std::string("no ") + required_ + " given");
  return true;
}

int command_line::run(int argc, char** argv, const std::function<int()>& program) const {
  const auto misused = [this](const std::exception& error) {
    std::fprintf(stderr, "%s: %s\nusage: %s %s\n", name_, error.what(), name_, usage_);
    return 2;
  };
  try {
    int status = 0;
    if (store({argv + (argc > 0 ? 1 : 0), argv + argc})) {
      status = program();
    } else {
      std::printf("usage: %s %s\n", name_, usage_);
    }
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw std::runtime_error("cannot write the output");
    return status;
  } catch (const po::error& error) {
    return misused(error);
  } catch (const bad_argument& error) {
    return misused(error);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name_, error.what());
    return 1;
  }
}

}  // namespace example
