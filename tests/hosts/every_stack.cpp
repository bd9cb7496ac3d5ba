// A correct program that runs code on each kind of stack. With an argument, it then has one bug.
#include <atomic>
#include <chrono>
#include <spdag/spdag.hpp>
#include <thread>
#include <vector>

namespace {

// The sleep lets the other threads in, where only one runs at a time.
int leaf() {
  std::this_thread::sleep_for(std::chrono::microseconds(50));
  return 1;
}

int forks(int depth) {
  if (depth == 0) return spdag::on_thread_stack(leaf);
  const auto half = [depth] {
    return depth % 2 == 0 ? forks(depth - 1) : spdag::on_thread_stack([=] { return forks(depth - 1); });
  };
  const auto [left, right] = spdag::fork_join(half, half);
  return left + right;
}

int spawns(spdag::work_first::strand& own, int depth) {
  if (depth == 0) return forks(0);
  int left = 0;
  spdag::work_first::frame children(own);
  children.spawn([&](spdag::work_first::strand& child) { left = spawns(child, depth - 1); });
  const int right = spawns(own, depth - 1);
  children.sync();
  return left + right;
}

int descends(int depth) {
  return depth == 0 ? 0 : std::get<0>(spdag::fork_join([=] { return descends(depth - 1) + 1; }, [] {}));
}

int waits(int count) {
  std::atomic<int> ended{0};
  spdag::finish([&] {
    for (int i = 0; i < count; ++i) spdag::async([&] { ended += spdag::submit(leaf).get(); });
  });
  return ended;
}

bool is_right() {
  auto submitted = spdag::submit([] { return descends(20'000); });
  const int spawned = spdag::work_first::run([](spdag::work_first::strand& root) { return spawns(root, 6); });
  return forks(6) == 64 && spawned == 64 && waits(100) == 100 && submitted.get() == 20'000;
}

}  // namespace

int main(int count, char** /*arguments*/) {
  spdag::scheduler workers(4);
  if (!workers.run(is_right) || !workers.submit(is_right).get()) return 1;
  if (count == 1) return 0;
  const std::vector<char> bytes(1);
  workers.submit([past = static_cast<const volatile char*>(bytes.data()) + count] { return *past; }).get();
}
