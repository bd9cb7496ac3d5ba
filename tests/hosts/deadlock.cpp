// Leaves tasks waiting in each way, on each kind of stack, and then stops for a debugger.
#include <csignal>
#include <spdag/spdag.hpp>

namespace {

spdag::event never, released;
spdag::mutex held;
spdag::semaphore begun(0);

// Each function has work left after its call, so that it stays in the backtrace.
volatile int returns = 0;

[[gnu::noinline]] void waits_for_the_event() {
  begun.release();
  never.wait();
  returns = 1;
}

[[gnu::noinline]] void waits_for_the_mutex() {
  begun.release();
  held.lock();
  returns = 2;
}

[[gnu::noinline]] void waits_until_released() {
  begun.release();
  released.wait();
  returns = 3;
}

[[gnu::noinline]] void runs_strands() {
  spdag::work_first::run([](spdag::work_first::strand& root) {
    spdag::work_first::frame children(root);
    children.spawn([](spdag::work_first::strand&) { waits_until_released(); });
  });
  returns = 4;
}

// There is one worker, so the others are all waiting by the time that this has its three permits.
[[gnu::noinline]] void stops() {
  for (int each = 0; each < 3; ++each) begun.acquire();
  released.set();
  static_cast<void>(std::raise(SIGTRAP));
  returns = 5;
}

[[gnu::noinline]] void starts_them_all() {
  spdag::finish([] {
    for (void (*task)() : {stops, waits_for_the_event, waits_for_the_mutex, runs_strands}) spdag::async(task);
    never.wait();
  });
  returns = 6;
}

}  // namespace

int main() {
  held.lock();
  spdag::scheduler(1).run(starts_them_all);
}
