// Executes a file of make-like rules as a graph, with a node for each target. A node holds its worker while a command
// runs, so SPDAG_WORKERS limits the number of processes as make's -j does. It shows a graph's costs, its partial runs,
// and how to keep going after a failure.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <exception>
#include <iostream>
#include <optional>
#include <spdag/spdag.hpp>
#include <stdexcept>
#include <string>
#include <system_error>
#include <unordered_map>
#include <vector>

#include "support/build_file.hpp"
#include "support/command_line.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS and FreeBSD declare it in no header.

namespace {

// A child inherits the signal mask of the thread that starts it, and spdag's threads block Ctrl-C and SIGTERM. So it is
// given an empty one. Returns an error number, or zero.
int spawn(pid_t& child, char* const* words) {
  posix_spawnattr_t attributes;
  if (const int error = posix_spawnattr_init(&attributes)) return error;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawn(&child, words[0], nullptr, &attributes, words, environ);
  posix_spawnattr_destroy(&attributes);
  return error;
}

// How the command failed, if it did.
std::optional<std::string> run_in_shell(std::string command) {
  std::string shell = "/bin/sh";
  std::string option = "-c";
  std::string end_of_options = "--";
  const std::array<char*, 5> words{shell.data(), option.data(), end_of_options.data(), command.data(), nullptr};
  pid_t child = 0;
  if (const int error = spawn(child, words.data())) return "could not start: " + std::generic_category().message(error);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return "could not be waited for: " + std::generic_category().message(errno);
  }
  if (WIFSIGNALED(status)) return "was killed by signal " + std::to_string(WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) return "exited with status " + std::to_string(WEXITSTATUS(status));
  return std::nullopt;
}

// Its cause has been printed already.
struct failed_command : std::runtime_error {
  failed_command() : std::runtime_error("the build has stopped") {}
};

void build(const example::build_file& file, const example::rule& rule) {
  for (const example::source_line& command : rule.commands) {
    std::printf("[%s] %s\n", example::printable(rule.target).c_str(), command.text.c_str());
    std::fflush(stdout);
    if (const auto failure = run_in_shell(command.text)) {
      // Said here because several nodes may fail, and the graph rethrows for only one.
      std::fprintf(stderr, "build_runner: %s: %s failed: the command %s\n", file.place(command.number).c_str(),
                   example::in_quotes(rule.target).c_str(), failure->c_str());
      throw failed_command();
    }
  }
}

struct build_graph {
  build_graph(const example::build_file& file, const std::vector<const example::rule*>& rules) {
    for (const example::rule* rule : rules) {
      const spdag::graph::node node = graph.add(rule->target, [&file, rule] { build(file, *rule); });
      // The file gives no times, so the number of commands stands in for them.
      node.set_cost(static_cast<double>(rule->commands.size()));
      nodes.emplace(rule->target, node);
    }
    for (const example::rule* rule : rules) {
      for (const std::string& name : rule->dependencies) nodes.at(name).precede(nodes.at(rule->target));
    }
  }

  spdag::graph graph;
  std::unordered_map<std::string, spdag::graph::node> nodes;
};

void throw_if_incomplete(const spdag::graph::report& outcome) {
  if (outcome.failed.empty()) return;
  std::string names;
  for (const auto& [node, error] : outcome.failed) {
    try {
      std::rethrow_exception(error);
    } catch (const failed_command&) {
      names += (names.empty() ? "" : ", ") + example::in_quotes(node.name());
    }
  }
  for (const spdag::graph::node& node : outcome.skipped) {
    std::fprintf(stderr, "build_runner: %s was skipped, since it depends on a target that failed\n",
                 example::in_quotes(node.name()).c_str());
  }
  throw std::runtime_error("these targets failed: " + names);
}

int run_file(const std::string& path, std::vector<std::string> targets, bool only_draw, bool keeps_going) {
  const example::build_file file(path);
  if (targets.empty()) targets.push_back(file.first_target());
  file.check_targets(targets);
  if (only_draw) {
    build_graph(file, file.needed_by(targets)).graph.write_dot(std::cout);
    return 0;
  }

  build_graph whole(file, file.rules());
  std::vector<spdag::graph::node> wanted;
  wanted.reserve(targets.size());
  for (const std::string& target : targets) wanted.push_back(whole.nodes.at(target));
  // If our parent left this ignored, the kernel would discard the commands' statuses.
  std::signal(SIGCHLD, SIG_DFL);
  if (keeps_going) {
    throw_if_incomplete(whole.graph.run_keeping_going(wanted));
  } else {
    whole.graph.run_only(wanted);
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  bool only_draw = false;
  bool keeps_going = false;
  std::string path;
  std::vector<std::string> targets;
  example::command_line line(
      "build_runner",
      "[--dot] [--keep-going] FILE [TARGET...]\n"
      "Runs the commands of each TARGET (default: the first in FILE) and of all that it depends on, in "
      "parallel.\nFILE has lines 'target: dependencies', each followed by indented shell commands, and "
      "# comments.\nTargets are names, not files: none is ever up to date. After a failure no further "
      "target starts.\nWith --keep-going, a failure stops only the targets that depend on it.\n"
      "With --dot, runs nothing and prints the graph for Graphviz.");
  line.flag("dot", only_draw);
  line.flag("keep-going", keeps_going);
  line.operand(example::text(path));
  line.rest(targets);
  line.require("file");
  return line.run(argc, argv, [&] { return run_file(path, targets, only_draw, keeps_going); });
}
