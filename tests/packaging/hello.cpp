// A user's program. It needs the library's code, its thread-local state, and the type of an exception that it throws.
#include <cstdio>
#include <spdag/errors.hpp>
#include <spdag/finish.hpp>
#include <spdag/fork_join.hpp>

int main() {
  const auto [a, b] = spdag::fork_join([] { return 6; }, [] { return 7; });
  try {
    spdag::async([] {});
  } catch (const spdag::usage_error&) {
    std::printf("%d\n", a * b);
  }
}
