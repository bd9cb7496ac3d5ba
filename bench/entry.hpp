// A workload on a runtime, as the driver sees it.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <spdag/options.hpp>

#include "workload.hpp"

namespace bench {

enum class role : unsigned char {
  baseline,  ///< Serial code.
  bound,     ///< What no real contender can beat.
  ours,
  rival,
  style,   ///< Another of spdag's ways to fork.
  policy,  ///< An in-counter policy, for the studies of the sp-dag paper.
};

struct runtime_info {
  std::string name;
  role plays;
  /// Called once in each process, before any workload.
  void (*start)(unsigned workers);
  /// Null if the runtime has none.
  spdag::statistics (*counters)();
};

/// One input, to be run once.
struct instance {
  std::function<void()> run;
  std::function<void()> check;
};

struct entry {
  workload_info workload;
  runtime_info runtime;
  std::function<instance(const settings&)> prepare;
};

/// `run` is called with a Workload that has been made from the settings.
template <class Workload, class Run>
entry make_entry(runtime_info runtime, Run run) {
  return {Workload::info, std::move(runtime), [run](const settings& given) {
            const auto work = std::make_shared<Workload>(given);
            return instance{[run, work, given] { run(*work, given); }, [work] { work->check(); }};
          }};
}

/// All that this build can run. Each file in runtimes/ adds its own before main starts.
inline std::vector<entry>& catalogue() {
  static std::vector<entry> entries;
  return entries;
}

struct registration {
  explicit registration(const std::vector<entry>& entries) {
    catalogue().insert(catalogue().end(), entries.begin(), entries.end());
  }
};

}  // namespace bench
