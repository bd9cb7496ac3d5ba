// A program with no bug, in which every construct carries plain memory from one thread to another.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <spdag/spdag.hpp>
#include <stdexcept>
#include <thread>

#include "rendezvous.hpp"

namespace {

using spdag::dag::vertex;

void check(bool holds, const char* construct) {
  if (holds) return;
  std::fprintf(stderr, "wrong result from %s\n", construct);
  std::abort();
}

// Two tasks on two threads read what their parent wrote, and write what it will read.
class handover {
 public:
  int side(int which) {
    both_.meet();
    return outputs_[static_cast<std::size_t>(which)] = *input_;
  }
  bool done() const { return outputs_[0] + outputs_[1] == 2; }

  void fork() {
    spdag::fork_join([this] { side(0); }, [this] { side(1); });
  }

 private:
  rendezvous both_;
  std::unique_ptr<int> input_ = std::make_unique<int>(1);
  std::array<int, 2> outputs_{};
};

template <class Use>
void try_out(const char* construct, Use use) {
  handover h;
  use(h);
  check(h.done(), construct);
}

void forks_and_loops() {
  try_out("fork_join", [](handover& h) { h.fork(); });
  try_out("finish", [](handover& h) {
    spdag::finish([&] {
      for (int i = 0; i < 2; ++i) spdag::async([&h, i] { h.side(i); });
    });
  });
  try_out("parallel_for", [](handover& h) { spdag::parallel_for(0, 2, [&](int i) { h.side(i); }); });
  try_out("parallel_reduce", [](handover& h) {
    check(spdag::parallel_reduce(0, 2, 0, [&](int i) { return h.side(i); }, std::plus<>()) == 2, "parallel_reduce");
  });
  try_out("execute_tasks", [](handover& h) {
    // Task 0 goes on only when another thread has taken task 1, which then fills several blocks of its queue.
    const auto task = [&h](spdag::task_pool<int>& pool, int n) {
      if (n == 0) pool.enq(1);
      if (n < 2) h.side(n);
      for (int i = 0; n == 1 && i < 2000; ++i) pool.enq(2);
      return 1;
    };
    check(spdag::execute_tasks(task, 0) == 2002, "execute_tasks");
  });
  try_out("isolate", [](handover& h) { spdag::isolate([&] { h.fork(); }); });
  try_out("scheduler::run", [](handover& h) { spdag::scheduler(2).run([&] { h.fork(); }); });
}

void vertices() {
  try_out("dag::run", [](handover& h) {
    spdag::dag::run([&](vertex& root) {
      root.chain([&](vertex& v) { v.spawn([&](vertex&) { h.side(0); }, [&](vertex&) { h.side(1); }); },
                 [&](vertex&) { check(h.done(), "chain"); });
    });
  });
  try_out("dag::submit", [](handover& h) {
    std::thread outsider;
    spdag::dag::submit([&](vertex& root) {
      outsider = std::thread([&h, moved = std::move(root)]() mutable {
        h.side(0);
        moved.signal();
      });
      h.side(1);
    }).get();
    check(h.done(), "a moved vertex");
    outsider.join();
  });
}

void waits() {
  try_out("futures", [](handover& h) {
    spdag::promise<int> later;
    std::vector<spdag::future<int>> sides;
    sides.push_back(spdag::submit([&] { return h.side(0); }));
    sides.push_back(later.get_future().then([&](int which) { return h.side(which); }));
    later.set_value(1);
    check(spdag::when_all(std::move(sides)).get() == std::vector<int>{1, 1}, "when_all");
  });

  rendezvous both;
  spdag::mutex mutex;
  spdag::event set;
  spdag::semaphore released(0);
  int total = 0;
  int question = 0;
  int answer = 0;
  const auto count = [&] {
    both.meet();
    for (int i = 0; i < 100; ++i) {
      const std::lock_guard lock(mutex);
      ++total;
    }
  };
  spdag::fork_join(
      [&] {
        count();
        question = 1;
        set.set();
        released.acquire();
        check(answer == 2, "event and semaphore");
      },
      [&] {
        count();
        set.wait();
        answer = question + 1;
        released.release();
      });
  check(total == 200, "mutex");
}

void early_ends() {
  handover h;
  bool caught = false;
  try {
    spdag::fork_join([&] { h.side(0); },
                     [&] {
                       h.side(1);
                       throw std::runtime_error("stolen");
                     });
  } catch (const std::runtime_error& error) {
    caught = error.what()[0] == 's';
  }
  check(caught && h.done(), "an exception");

  spdag::cancellation stop;
  check(!spdag::cancellable(stop, [&] { spdag::parallel_for(0, 1 << 30, [&](int) { stop.request(); }); }),
        "cancellable");
}

// Outgrows a stack, and so continues on others.
int depth(int levels) {
  if (levels == 0) return 0;
  std::array<volatile char, 16384> frame;
  frame[0] = 1;
  return std::get<0>(spdag::fork_join([=] { return depth(levels - 1); }, [] {})) + frame[0];
}

// At exit, only the stack of a suspended task points to its memory.
void leave_a_task_waiting() {
  static spdag::event never;
  static spdag::event started;
  spdag::submit([] {
    const auto owned = std::make_unique<int>(1);
    started.set();
    never.wait();
  });
  started.wait();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

}  // namespace

int main() {
  for (int round = 0; round < 10; ++round) {
    forks_and_loops();
    vertices();
    waits();
    early_ends();
  }
  check(depth(1000) == 1000, "deep recursion");
  leave_a_task_waiting();
  std::puts("correct");
}
