// The constructs that correct.cpp leaves out. Where two branches meet, a continuation has to change threads.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <spdag/spdag.hpp>
#include <sstream>
#include <vector>
#ifdef __cpp_impl_coroutine
#include <spdag/coro.hpp>
#endif

#include "rendezvous.hpp"

namespace {

void expect(bool holds, const char* construct) {
  if (holds) return;
  std::fprintf(stderr, "wrong result from %s\n", construct);
  std::abort();
}

// A strand changes threads inside a handler, which its fiber's own exception state must survive.
void work_first() {
  int caught = 0;
  spdag::work_first::run([&](spdag::work_first::strand& parent) {
    try {
      try {
        throw 1;
      } catch (int) {
        rendezvous both;
        spdag::work_first::frame frame(parent);
        frame.spawn([&](spdag::work_first::strand&) {
          try {
            throw 2;
          } catch (int) {
            both.meet();
          }
        });
        both.meet();
        frame.sync();
        throw;
      }
    } catch (int thrown) {
      caught = thrown;
    }
  });
  expect(caught == 1, "work_first");
}

#ifdef __cpp_impl_coroutine
spdag::coro::task<int> meet(rendezvous* both) {
  both->meet();
  co_return 1;
}

spdag::coro::task<int> meet_twice() {
  rendezvous both;
  int forked = 0;
  int called = 0;
  co_await spdag::coro::fork(forked, meet, &both);
  co_await spdag::coro::call(called, meet, &both);
  co_await spdag::coro::join();
  co_return forked + called;
}
#endif

void algorithms() {
  constexpr int count = 100'000;
  std::vector<int> numbers(count);
  std::iota(numbers.rbegin(), numbers.rend(), 0);
  std::rotate(numbers.begin(), numbers.begin() + count / 3, numbers.end());
  spdag::parallel_sort(numbers.begin(), numbers.end());
  expect(std::is_sorted(numbers.begin(), numbers.end()), "parallel_sort");

  spdag::per_thread<int> seen;
  spdag::parallel_for_each(numbers, [&](int& number) { seen.local() += number = 1; });
  expect(std::accumulate(seen.begin(), seen.end(), 0) == count, "parallel_for_each");

  spdag::parallel_exclusive_scan(numbers.begin(), numbers.end(), numbers.begin(), 1);
  expect(numbers.back() == count, "parallel_exclusive_scan");

  const int folded = spdag::parallel_fold(
      0, count, [] { return 0; }, [](int& own, int) { ++own; }, [](int& into, int&& from) { into += from; });
  expect(folded == count, "parallel_fold");
}

void recorded_graph() {
  spdag::wait_free_queue<int> queue(2);
  spdag::graph graph;
  spdag::graph::node push = graph.add("push", [&] { queue.attach().push(7); });
  push.precede(graph.add("pop", [&] { expect(queue.attach().try_pop() == 7, "graph"); }));
  std::ostringstream drawing;
  spdag::record([&] { graph.run(); }).write_dot(drawing);
  expect(drawing.str().find("pop") != std::string::npos, "record");
}

}  // namespace

int main() {
  work_first();
#ifdef __cpp_impl_coroutine
  expect(spdag::coro::run(meet_twice) == 2, "coro");
#endif
  algorithms();
  recorded_graph();
  std::puts("correct");
}
