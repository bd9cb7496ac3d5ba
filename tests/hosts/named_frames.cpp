// Crash reporters name frames with dladdr, which knows only the dynamic symbols. Those must show who made an outermost
// call, in an optimised program too.
#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <spdag/spdag.hpp>
#include <string_view>

namespace {

int failures = 0;

__attribute__((noinline)) void expect_main(const char* construct) {
  std::array<void*, 64> frames{};
  const auto is_main = [](void* address) {
    Dl_info found{};
    return dladdr(address, &found) != 0 && found.dli_sname != nullptr && std::string_view(found.dli_sname) == "main";
  };
  if (std::any_of(frames.begin(), frames.begin() + backtrace(frames.data(), frames.size()), is_main)) return;
  std::printf("no frame under %s is called main\n", construct);
  ++failures;
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): an exception fails the test.
  spdag::fork_join([] { expect_main("fork_join"); }, [] {});
  spdag::finish([] { expect_main("finish"); });
  spdag::parallel_for(0, 1, [](int) { expect_main("parallel_for"); });
  spdag::parallel_reduce(0, 1, 0, [](int) { return expect_main("parallel_reduce"), 0; }, std::plus<>());
  spdag::isolate([] { expect_main("isolate"); });
  spdag::dag::run([](auto&) { expect_main("dag::run"); });
  return failures;
}
