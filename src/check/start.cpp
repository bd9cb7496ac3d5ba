// The start and the end of a checked process, and of its threads.
#include "check/start.hpp"

#include <link.h>
#include <pthread.h>
#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "check/entry_point.hpp"
#include "check/memory.hpp"
#include "check/ordering.hpp"
#include "check/report.hpp"
#include "check/shadow.hpp"
#include "check/watchdog.hpp"
#include "platform/barrier.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

extern "C" {
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __asan_init();
[[gnu::weak]] void __hwasan_init();
[[gnu::weak]] void __msan_init();
[[gnu::weak]] void __lsan_do_leak_check();
}

namespace {

std::uint32_t threads_begun = 0;

void hear(happening what, const void* object, std::size_t size) noexcept {
  const turn held;
  if (!held) return;
  thread_state& self = held.self();
  switch (what) {
    case happening::release:
      return release(self, object);
    case happening::acquire:
      return acquire(self, object);
    case happening::lock:
      return note_lock(self, object, false);
    case happening::unlock:
      return note_unlock(self, object);
    case happening::notify:
      return note_notify(self, object);
    case happening::await:
      return note_await(object);
    case happening::new_stack:
      return note_new_stack(number(object), number(object) + size);
    case happening::runtime_memory:
      return shadow::fill(number(object), number(object) + size, of_runtime);
  }
}

void note_thread_stack() noexcept {
  constexpr std::size_t most = std::size_t{256} << 20;  // A stack with no limit is said to reach the heap.
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  void* bottom = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &bottom, &size);
  pthread_attr_destroy(&attributes);
  const turn held;
  note_new_stack(number(bottom) + size - std::min(size, most), number(bottom) + size);
}

int note_thread_locals(dl_phdr_info* module, std::size_t /*size*/, void* /*unused*/) {
  for (std::size_t i = 0; i < module->dlpi_phnum && module->dlpi_tls_data != nullptr; ++i) {
    if (module->dlpi_phdr[i].p_type == PT_TLS) keep_for_thread(module->dlpi_tls_data, module->dlpi_phdr[i].p_memsz);
  }
  return 0;
}

/// The standard lets tasks share its streams. Their inline members, and the locale's, fill in caches with no lock.
void spare_standard_streams() {
  const std::ios_base::Init streams;
  const auto spare = [](const auto&... stream) { (hear(happening::runtime_memory, &stream, sizeof stream), ...); };
  spare(std::cin, std::cout, std::cerr, std::clog, std::wcin, std::wcout, std::wcerr, std::wclog);
  spare(std::use_facet<std::ctype<char>>(std::locale::classic()));
}

void refuse_other_tools() noexcept {
  if (__tsan_switch_to_fiber != nullptr || __asan_init != nullptr || __hwasan_init != nullptr ||
      __msan_init != nullptr || __lsan_do_leak_check != nullptr)
    stop_checking("the program is linked with a sanitizer too; remove -fsanitize from its linker flags");
}

void refuse_other_allocators() {
  char* volatile probe = new char;
  const bool is_seen = (turn(), block_holding(number(probe)).has_value());
  delete probe;
  if (!is_seen) stop_checking("operator new does not use the C library's malloc; link without tcmalloc or its like");
}

void finish() noexcept {
  if (const turn held{}; !report_total()) return;
  std::cout.flush();
  fcloseall();  // Unlike fflush, this does not wait for a thread that is reading.
  _exit(status_with_races);
}

}  // namespace

void stop_checking(const char* why) noexcept {
  static_cast<void>(std::fprintf(stderr, "spdag::check: cannot check this program: %s\n", why));
  _exit(status_if_unchecked);
}

void begin_thread(const strand_set& before) noexcept {
  thread_state& self = *::new (std::calloc(1, sizeof(thread_state))) thread_state;
  self.stack = &unknown_stack();
  self.runtime = &observed_thread::current();
  thread_state::own = &self;
  note_thread_stack();
  dl_iterate_phdr(note_thread_locals, nullptr);
  hear(happening::runtime_memory, &errno, sizeof errno);
  const turn held;
  self.older = thread_state::newest.get();
  thread_state::newest.set(&self);
  auto* const first = make_or_stop<task_state>(threads_begun++, before);
  program_observer::exchange_task(first);
  activate(self, first);
}

// The link names this, so that it is there even if a sanitizer's library supplies all the rest. Instrumented code calls
// it before its own constructors, and so do those of a shared library.
extern "C" [[gnu::constructor(101), gnu::visibility("default")]] void spdag_v1_start_checking() {
  static bool has_started = false;
  if (has_started) return;
  has_started = true;
  refuse_other_tools();
  if (!heavy_fence_works()) stop_checking("the checker needs the membarrier system call");
  shadow::prepare();
  histories::prepare();
  watchdog::start();  // libstdc++ counts a shared_ptr's owners with atomics only once there is a second thread.
  begin_thread({});
  program_observer::install(hear);
  turn::guard_forks();
  spare_standard_streams();
  refuse_other_allocators();
  if (std::atexit(finish) != 0) stop_checking("too many functions are to be called at exit");
}

SPDAG_ENTRY_POINT void __tsan_init() { spdag_v1_start_checking(); }

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
