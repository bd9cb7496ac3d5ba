// One way to place N queens so that none attacks another. The search is written to visit every solution, which for 20
// queens is 39 billion; the first one found cancels the rest.
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <spdag/spdag.hpp>

#include "support/command_line.hpp"

namespace {

constexpr unsigned max_size = 29;

struct board {
  bool is_safe(unsigned column) const { return ((straight | leftward | rightward) >> column & 1) == 0; }

  board with_queen(unsigned column) const {
    const std::uint32_t queen = std::uint32_t{1} << column;
    board next{rows + 1, straight | queen, (leftward | queen) >> 1, (rightward | queen) << 1, columns};
    next.columns[rows] = static_cast<std::uint8_t>(column);
    return next;
  }

  unsigned rows = 0;
  // The squares of the next row that are attacked along each line.
  std::uint32_t straight = 0;
  std::uint32_t leftward = 0;
  std::uint32_t rightward = 0;
  std::array<std::uint8_t, max_size> columns{};
};

template <class Visit>
void for_each_solution(unsigned size, const board& partial, const Visit& visit) {
  if (partial.rows == size) return visit(partial);
  spdag::parallel_for(0U, size, [&](unsigned column) {
    if (partial.is_safe(column)) for_each_solution(size, partial.with_queen(column), visit);
  });
}

std::optional<board> any_solution(unsigned size) {
  std::optional<board> answer;
  std::atomic<bool> claimed{false};
  spdag::cancellation enough;
  // After the request, each loop under way throws `cancelled`, and `cancellable` catches it.
  spdag::cancellable(enough, [&] {
    for_each_solution(size, board(), [&](const board& solution) {
      // Tasks that are already running go on, so there may be a second answer.
      if (!claimed.exchange(true)) answer = solution;
      enough.request();
    });
  });
  return answer;
}

int print_solution(unsigned size) {
  const std::optional<board> answer = any_solution(size);
  if (!answer) {
    std::printf("There is no way to place %u queens.\n", size);
    return 0;
  }
  for (unsigned row = 0; row < size; ++row) {
    for (unsigned column = 0; column < size; ++column) {
      std::printf("%c%c", column == answer->columns[row] ? 'Q' : '.', column + 1 < size ? ' ' : '\n');
    }
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  unsigned size = 20;
  example::command_line line("queens",
                             "[N]\nShows one way to place N queens on a board of N by N squares (default 20).");
  line.operand(example::number("N", size, 1, max_size));
  return line.run(argc, argv, [&] { return print_solution(size); });
}
