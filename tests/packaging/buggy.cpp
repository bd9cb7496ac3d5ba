// Bugs for a sanitizer to find, each in a task that has been stolen. The argument picks one.
#include <cstdlib>
#include <spdag/fork_join.hpp>
#include <string_view>

#include "rendezvous.hpp"

namespace {

// NOLINTBEGIN(clang-analyzer-*)
void overflow_the_heap(int size) {
  auto* bytes = static_cast<char*>(std::malloc(static_cast<std::size_t>(size)));
  static_cast<volatile char*>(bytes)[size] = 1;
  std::free(bytes);
}

// Several times, since a stale copy of a pointer may hide one block.
void leak_memory() {
  for (int i = 0; i < 10; ++i) {
    [[maybe_unused]] void* volatile block = std::malloc(100);
  }
}
// NOLINTEND(clang-analyzer-*)

void race_to_write(int& shared) { ++shared; }

}  // namespace

int main(int argc, char** argv) {
  const std::string_view bug = argc > 1 ? argv[1] : "";
  rendezvous started;
  rendezvous written;
  int shared = 0;
  spdag::fork_join(
      [&] {
        started.meet();
        if (bug == "race") race_to_write(shared);
        written.meet();
      },
      [&] {
        started.meet();
        written.meet();
        if (bug == "overflow") overflow_the_heap(argc);
        if (bug == "leak") leak_memory();
        if (bug == "race") race_to_write(shared);
      });
}
