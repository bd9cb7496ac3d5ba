// SPDAG_TRACE: a timeline from the first use of spdag until the process exits.
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "platform/process.hpp"
#include "profile/timeline.hpp"
#include "text/quote.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

struct traced_process {
  std::string path;
  pid_t owner = getpid();
  timeline events{nullptr};
};

traced_process* traced = nullptr;

void complain(const std::string& path, const char* cause) {
  static_cast<void>(std::fprintf(stderr, "spdag: cannot write the trace to '%s', which SPDAG_TRACE names: %s\n",
                                 printable(path).c_str(), cause));
}

void write_at_exit() noexcept {
  if (traced->owner != getpid()) return;
  try {
    const trace whole = traced->events.take();
    std::ofstream file(traced->path);
    whole.write_json(file);
    file.close();
    if (!file) complain(traced->path, std::strerror(errno));
  } catch (const std::bad_alloc&) {
    static_cast<void>(std::fputs("spdag: there is no memory to write the trace that SPDAG_TRACE asks for\n", stderr));
  }
}

}  // namespace

void start_observers_from_environment() noexcept {
  static std::atomic<bool> has_looked{false};
  if (has_looked || has_looked.exchange(true)) return;
  const char* path = trusted_variable("SPDAG_TRACE");
  if (path == nullptr || *path == '\0') return;
  try {
    // A bad path is reported now, not after a long run. The program may change directory before it exits.
    if (std::error_code ignored; std::filesystem::is_fifo(path, ignored))
      return complain(path, "a pipe could block the program");
    if (!std::ofstream(path, std::ios::app)) return complain(path, std::strerror(errno));
    traced = new traced_process{std::filesystem::absolute(path)};
    if (std::atexit(write_at_exit) != 0) complain(path, "too many functions are to be called at exit");
  } catch (const std::exception&) {
    static_cast<void>(std::fputs("spdag: cannot start the trace that SPDAG_TRACE asks for\n", stderr));
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
