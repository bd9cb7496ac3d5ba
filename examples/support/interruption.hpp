// Turns Ctrl-C and its like into a cancellation, so that a program can remove its unfinished output before it ends.
#pragma once

#include <atomic>
#include <csignal>
#include <spdag/cancellation.hpp>

namespace example {

inline spdag::cancellation interruption;
inline std::atomic<int> caught_signal{0};

inline void on_signal(int number) {
  caught_signal = number;
  interruption.request();
}

inline void catch_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As nohup, or a shell's &, asked.
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
  // A limit on file size then fails the write, and the temporary file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace example
