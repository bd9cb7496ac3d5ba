// A race is found and then fixed. This program is linked with spdag::check, and its source needs nothing for that.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <spdag/spdag.hpp>

#include "support/command_line.hpp"

namespace {

using histogram = std::array<int, 10>;

std::size_t last_digit_of_square(std::size_t n) { return n * n % 10; }

// Two iterations may count the same digit at once. Most runs are lucky, and give the right answer anyway.
histogram racy() {
  histogram counts{};
  spdag::parallel_for(0U, 1000U, [&](unsigned n) { ++counts[last_digit_of_square(n)]; });
  return counts;
}

// Each part of the loop counts in a histogram of its own.
histogram fixed() {
  return spdag::parallel_fold(
      0U, 1000U, [] { return histogram{}; }, [](histogram& own, unsigned n) { ++own[last_digit_of_square(n)]; },
      [](histogram& total, const histogram& part) {
        for (std::size_t digit = 0; digit < total.size(); ++digit) total[digit] += part[digit];
      });
}

// The checker gives its verdict in the exit status, so each version gets a process.
int status_of(const char* name, histogram (*count)()) {
  std::printf("The %s version:\n", name);
  static_cast<void>(std::fflush(stdout));
  if (fork() == 0) {
    std::printf("%d squares end in 6\n", count()[6]);
    std::exit(0);
  }
  int status = -1;
  wait(&status);
  std::printf("exit status %d\n\n", WEXITSTATUS(status));
  return WEXITSTATUS(status);
}

int check_both() { return status_of("racy", racy) == 66 && status_of("fixed", fixed) == 0 ? 0 : 1; }

}  // namespace

int main(int argc, char** argv) {
  example::command_line line("find_race", "\nRuns a racy loop and its fix under spdag::check.");
  return line.run(argc, argv, check_both);
}
