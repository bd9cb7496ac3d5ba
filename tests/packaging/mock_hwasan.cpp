// A program with the entry points that HWASan shares with AddressSanitizer, and none of the rest. If spdag took it for
// AddressSanitizer it would call these, and then one that is missing.
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <spdag/future.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
void __sanitizer_start_switch_fiber(void**, const void*, std::size_t) { std::abort(); }
void __sanitizer_finish_switch_fiber(void*, const void**, std::size_t*) { std::abort(); }
void __lsan_register_root_region(const void*, std::size_t) { std::abort(); }
void __lsan_unregister_root_region(const void*, std::size_t) { std::abort(); }
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

int main() {
  std::printf("%d\n", spdag::submit([] { return 42; }).get());
}
