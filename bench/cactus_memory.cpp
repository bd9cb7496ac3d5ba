// Prints, as rows of a Markdown table, the memory that work_first's stacks take beside Fibril's bound.
//
// Yang and Mellor-Crummey bound that by P (S + D) pages, for P workers, a serial run that takes S pages of stack, and
// at most D frames that spawn on any path. S and D are measured by running the same code with plain calls.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <spdag/scheduler.hpp>
#include <spdag/work_first.hpp>
#include <string>

namespace {

const long page = sysconf(_SC_PAGESIZE);

struct serial_strand {
  std::uintptr_t lowest = std::numeric_limits<std::uintptr_t>::max();
  long depth = 0, deepest = 0;
};

class serial_frame {
 public:
  explicit serial_frame(serial_strand& owner) : owner_(owner) {
    owner.deepest = std::max(owner.deepest, ++owner.depth);
  }
  serial_frame(const serial_frame&) = delete;
  serial_frame& operator=(const serial_frame&) = delete;
  ~serial_frame() { --owner_.depth; }

  template <class Child>
  void spawn(Child child) {
    child(owner_);
  }

 private:
  serial_strand& owner_;
};

void note_use(serial_strand& own, const void* address) {
  own.lowest = std::min(own.lowest, reinterpret_cast<std::uintptr_t>(address));
}
void note_use(spdag::work_first::strand& /*own*/, const void* /*address*/) {}

template <std::size_t Bytes, class Strand>
__attribute__((noinline)) void use_stack(Strand& own) {
  std::array<char, Bytes> scratch{};
  asm volatile("" : : "r"(scratch.data()) : "memory");
  note_use(own, scratch.data());
}

/// Each node calls a plain function that uses `Scratch` bytes of stack, and then spawns `width` children.
template <std::size_t Scratch, class Strand>
__attribute__((noinline)) void descend(Strand& own, int width, int levels) {
  use_stack<Scratch>(own);
  if (levels == 0) return;
  std::conditional_t<std::is_same_v<Strand, serial_strand>, serial_frame, spdag::work_first::frame> children(own);
  for (int child = 0; child < width; ++child)
    children.spawn([=](Strand& next) { descend<Scratch>(next, width, levels - 1); });
}

long pages_in_status(const std::string& field) {
  std::ifstream status("/proc/self/status");
  long kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == field) status >> kibibytes;
  }
  return kibibytes * 1024 / page;
}

template <std::size_t Scratch>
void measure(const char* name, int width, int levels, unsigned workers) {
  spdag::options settings;
  settings.workers = workers;
  settings.stack_size = std::size_t{1} << 20;
  spdag::scheduler pool(settings);
  long taken = 0;
  pool.run([&] {
    const long before = pages_in_status("RssAnon:");
    spdag::work_first::run([&](spdag::work_first::strand& root) {
      descend<Scratch>(root, width, levels);
      taken = pages_in_status("RssAnon:") - before;  // A run keeps its stacks until it ends, so this is the peak.
    });
  });

  serial_strand serial;
  descend<Scratch>(serial, width, levels);
  const long serial_pages = static_cast<long>(reinterpret_cast<std::uintptr_t>(&serial) - serial.lowest) / page + 1;
  const long bound = workers * (serial_pages + serial.deepest);
  std::printf("| %s | %u | %ld | %ld | %ld | %ld | %.2f |\n", name, workers, serial_pages, serial.deepest, bound, taken,
              static_cast<double>(taken) / static_cast<double>(bound));
}

/// Each row has a process of its own, so that none finds pages that another has touched.
template <std::size_t Scratch>
bool print_row(const char* name, int width, int levels, unsigned workers) {
  if (fork() == 0) {
    measure<Scratch>(name, width, levels, workers);
    std::_Exit(std::fflush(stdout));
  }
  int status = -1;
  wait(&status);
  return status == 0;
}

}  // namespace

int main() {
  bool is_whole = true;
  for (const unsigned workers : {1U, 2U, 8U}) is_whole &= print_row<64>("Binary tree", 2, 24, workers);
  is_whole &= print_row<64>("Chain", 1, 20'000, 1);
  is_whole &= print_row<64 << 10>("Chain whose levels each call a function that uses 64 KiB", 1, 1'000, 1);
  return is_whole ? 0 : 1;
}
