// Reads and checks the file that build_runner executes:
//
//   # A comment.
//   target: dependency another
//       a command, indented by tabs or spaces
//
// Every dependency is a target. A backslash at the end of a line continues it.
#pragma once

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include "printable.hpp"

namespace example {

struct source_line {
  std::size_t number = 0;
  std::string text;
};

struct rule {
  std::size_t line = 0;
  std::string target;
  std::vector<std::string> dependencies;
  std::vector<source_line> commands;
};

class build_file {
 public:
  /// Throws std::runtime_error, with the place, at the first fault anywhere in the file.
  explicit build_file(std::string path) : path_(std::move(path)) {
    for (const source_line& line : split_lines(load())) parse(line);
    if (rules_.empty()) reject("the file has no rules");
    std::vector<std::string> targets;
    targets.reserve(rules_.size());
    for (const rule& each : rules_) {
      targets.push_back(each.target);
      for (const std::string& name : each.dependencies) {
        if (index_.count(name) != 0) continue;
        reject(each.line, in_quotes(each.target) + " depends on " + in_quotes(name) + ", which has no rule");
      }
    }
    needed_by(targets);  // Finds any cycle, to report it with its line.
  }

  const std::string& first_target() const { return rules_.front().target; }

  /// In the order of the file.
  std::vector<const rule*> rules() const {
    std::vector<const rule*> all;
    all.reserve(rules_.size());
    for (const rule& each : rules_) all.push_back(&each);
    return all;
  }

  /// Throws std::runtime_error unless each has a rule.
  void check_targets(const std::vector<std::string>& targets) const {
    for (const std::string& target : targets) {
      if (index_.count(target) == 0) reject("there is no rule for " + in_quotes(target));
    }
  }

  std::string place(std::size_t line) const { return printable(path_) + ':' + std::to_string(line); }

  /// The rules of `targets` and of all they depend on, each once, and after its dependencies.
  std::vector<const rule*> needed_by(const std::vector<std::string>& targets) const {
    enum class state { unseen, on_path, listed };
    std::vector<state> states(rules_.size(), state::unseen);
    std::vector<const rule*> needed;
    std::vector<visit> path;  // Not recursion, since a chain may be as long as the file.
    const auto enter = [&](std::size_t index) {
      if (states[index] == state::on_path) reject_cycle(path, index);
      if (states[index] == state::listed) return;
      states[index] = state::on_path;
      path.push_back({index, 0});
    };
    for (const std::string& target : targets) {
      enter(index_.at(target));
      while (!path.empty()) {
        visit& last = path.back();
        const rule& current = rules_[last.index];
        if (last.followed < current.dependencies.size()) {
          enter(index_.at(current.dependencies[last.followed++]));
        } else {
          states[last.index] = state::listed;
          needed.push_back(&current);
          path.pop_back();
        }
      }
    }
    return needed;
  }

 private:
  static constexpr std::string_view blanks = " \t";
  static constexpr std::size_t none = std::string::npos;

  struct visit {
    std::size_t index;
    std::size_t followed;
  };

  [[noreturn]] void reject(const std::string& reason) const {
    throw std::runtime_error(printable(path_) + ": " + reason);
  }

  [[noreturn]] void reject(std::size_t line, const std::string& reason) const {
    throw std::runtime_error(place(line) + ": " + reason);
  }

  [[noreturn]] void reject_cycle(const std::vector<visit>& path, std::size_t repeated) const {
    std::string names;
    for (const visit& each : path) {
      if (!names.empty() || each.index == repeated) names += in_quotes(rules_[each.index].target) + " -> ";
    }
    reject(rules_[repeated].line, "a cycle of dependencies: " + names + in_quotes(rules_[repeated].target));
  }

  std::string load() const {
    std::ifstream file(path_);
    std::string text;
    // A NUL is an error, so there is no need to read the rest of what may be a huge binary.
    std::getline(file, text, '\0');
    if (!file.is_open() || file.bad()) reject(std::generic_category().message(errno));
    if (!file.eof()) text += '\0';
    return text;
  }

  static bool is_blank_or_comment(std::string_view line) {
    const std::size_t start = line.find_first_not_of(blanks);
    return start == none || line[start] == '#';
  }

  // A continued line keeps its backslash and newline, which is how the shell wants them.
  std::vector<source_line> split_lines(std::string_view text) const {
    std::vector<source_line> lines;
    bool is_continued = false;
    for (std::size_t number = 1; !text.empty(); ++number) {
      const std::string_view whole = text.substr(0, text.find_first_of("\r\n"));
      text.remove_prefix(whole.size());
      text.remove_prefix(text.substr(0, 2) == "\r\n" ? 2 : std::min<std::size_t>(text.size(), 1));
      // Files that were joined have a byte order mark in the middle.
      const std::string line(whole.substr(whole.substr(0, 3) == "\xef\xbb\xbf" ? 3 : 0));
      if (line.find('\0') != none)
        reject(number, "a NUL byte, so the file is binary, UTF-16 or UTF-32; save it as UTF-8");
      if (is_continued) {
        lines.back().text += '\n' + line;
      } else if (is_blank_or_comment(line)) {
        continue;
      } else {
        lines.push_back({number, line});
      }
      const std::size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
      is_continued = backslashes % 2 == 1;
      if (is_continued && text.empty()) reject(number, "the last line ends in a backslash");
    }
    return lines;
  }

  static std::vector<std::string> names_in(std::string_view text) {
    std::vector<std::string> names(1);
    for (std::size_t i = 0; i < text.size(); ++i) {
      const bool separates = blanks.find(text[i]) != none || text[i] == '\n' || text.substr(i, 2) == "\\\n";
      if (!separates) names.back() += text[i];
      if (separates && !names.back().empty()) names.emplace_back();
    }
    if (names.back().empty()) names.pop_back();
    return names;
  }

  void parse(const source_line& line) {
    const std::size_t indent = line.text.find_first_not_of(blanks);
    const std::string_view content = std::string_view(line.text).substr(indent);
    const std::string_view code = indent > 0 ? content.substr(0, 2) : content.substr(0, content.find('#'));
    // Text pasted from a web page has these, and no message about a name would show what is wrong with it.
    if (code.find("\xc2\xa0") != none) reject(line.number, "a no-break space (U+00A0); type a plain space instead");
    if (indent == 0) return parse_rule(line.number, code);
    if (rules_.empty()) reject(line.number, "a command before any rule; a rule must not be indented");
    rules_.back().commands.push_back({line.number, std::string(content)});
  }

  void parse_rule(std::size_t line, std::string_view text) {
    if (text.find('\x1b') != none) reject(line, "an escape character, as in a terminal's colour codes; remove it");
    const std::size_t colon = text.find(':');
    if (colon == none) reject(line, "missing colon; write 'target: dependencies', or indent a command");
    const std::vector<std::string> targets = names_in(text.substr(0, colon));
    if (targets.size() != 1) reject(line, "a rule needs exactly one target before its colon; indent a command");
    const auto [earlier, is_new] = index_.emplace(targets[0], rules_.size());
    if (!is_new) {
      reject(line,
             in_quotes(targets[0]) + " already has a rule, on line " + std::to_string(rules_[earlier->second].line));
    }
    rules_.push_back({line, targets[0], names_in(text.substr(colon + 1)), {}});
  }

  std::string path_;
  std::vector<rule> rules_;
  std::unordered_map<std::string, std::size_t> index_;
};

}  // namespace example
