// Ordinary C++ with no race, of which the checker must say nothing.
#include <condition_variable>
#include <future>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>
#include <shared_mutex>
#include <spdag/coro.hpp>
#include <sstream>
#include <thread>

#include "check/verdict.hpp"

namespace checked {
namespace {

/// Uses stack, and through a pointer, so that the compiler instruments it.
[[gnu::noinline]] long scribble(int size) {
  auto* const cells = static_cast<volatile long*>(__builtin_alloca(sizeof(long) * static_cast<unsigned>(size + 1)));
  for (int i = 0; i <= size; ++i) cells[i] = i;
  return cells[size];
}

long nest(int depth) {
  if (depth == 0) return 0;
  long result = 0;
  spdag::fork_join([&] { result = nest(depth - 1) + 1; }, [&] { scribble(depth % 9); });
  return result;
}

CLEAN(reused_stacks) {
  spdag::finish([] {
    for (int i = 0; i < 2000; ++i) spdag::async([i] { scribble(i % 100); }), scribble(i % 50);
  });
  spdag::parallel_for(0, 20, [](int) { spdag::blocking([] { scribble(10); }); });
  spdag::parallel_for(0, 3, [](int) { require(nest(20'000) == 20'000); });
}

CLEAN(containers_and_streams) {
  const std::map<int, std::string> names{{0, "zero"}, {1, std::string(100, '1')}};
  spdag::parallel_for(0, 200, [&](int i) {
    std::ostringstream text;
    text << std::setw(8) << i << std::boolalpha << true << 0.5 << std::map(names).at(i % 2) << std::endl;
    std::cout << std::setw(0) << (text.str().empty() ? "never" : "") << std::flush;
    errno = i;
  });
}

CLEAN(labels_and_waits_inside_a_recording) {
  std::ostringstream summary;
  summary << spdag::record([] {
    spdag::parallel_for(0, 200, [](int i) {
      const spdag::label step("step " + std::to_string(i % 50));
      spdag::submit([] { const spdag::label inner("inner"); }).get();
      spdag::blocking([] { const spdag::label outside("outside"); });
      spdag::scheduler(1).run([] {});
    });
  });
  require(summary.str().find("race checker hides the tasks") != std::string::npos);
}

CLEAN(statics_and_call_once) {
  std::once_flag once;
  spdag::parallel_for(0, 10, [&](int) {
    static const std::vector<int> table(100, 1);
    std::call_once(once, [] { value = 1; });
    require(table[99] == value);
  });
}

CLEAN(last_owner_of_a_shared_ptr) {
  auto text = std::make_shared<std::string>(100, 'x');
  std::vector<spdag::future<char>> letters;
  letters.reserve(20);
  for (int i = 0; i < 20; ++i) letters.push_back(spdag::submit([text] { return text->back(); }));
  while (text.use_count() > 1) std::this_thread::yield();
  text.reset();
}

CLEAN(memory_of_a_thread) {
  spdag::per_thread<std::map<int, std::vector<int>>> tables;
  for (int round = 0; round < 2; ++round) {
    spdag::parallel_for(0, 300, [&](int i) {
      static thread_local std::vector<std::string> scratch;
      scratch.emplace_back(50, 'x');
      scratch.front() += "y";
      if (i % 3 == 0) scratch.pop_back();
      tables.local()[i % 7].push_back(i);
    });
  }
  for (const auto& table : tables) require(table.size() == 7);
}

CLEAN(blocks_that_pass_to_a_thread_or_a_locked_table) {
  spdag::per_thread<std::vector<int>> counts([] { return std::vector<int>(100); }), kept;
  spdag::wait_free_queue<int> queue(1);
  spdag::per_thread<spdag::wait_free_queue<int>::handle> handles([&] { return queue.attach(); });
  std::mutex lock;
  std::map<std::string, std::string> table;
  spdag::parallel_for(0, 200, [&](int i) {
    std::vector<int> fresh(10);
    std::string key(40, i % 2 == 0 ? 'a' : 'b');
    kept.local().empty() ? void(kept.local() = std::move(fresh)) : void(++kept.local()[0]);
    ++counts.local()[0];
    const std::lock_guard guard(lock);
    table[std::move(key)] = std::string(40, 'x');
  });
  spdag::parallel_for(0, 200, [&](int i) { handles.local().push(i); });
}

CLEAN(large_pipeline_and_many_locks) {
  std::vector<std::mutex> locks(50'000);
  spdag::parallel_for(0U, locks.size(), [&](std::size_t i) { std::lock_guard(locks.at(i)), require(value == 0); });
  spdag::pipeline(
      8, [] { return ++value < 50'000 ? std::optional(value) : std::nullopt; },
      spdag::stage::parallel([](long n) { return n; }), spdag::stage::ordered([](long n) { other += n; }));
}

CLEAN(every_kind_of_lock) {
  std::shared_mutex shared;
  std::recursive_timed_mutex nested;
  spdag::mutex suspending;
  long third = 0;
  spdag::parallel_for(0, 100, [&](int i) {
    i % 2 == 0 ? (std::unique_lock(shared), void(++value)) : (std::shared_lock(shared), require(value > 0));
    {
      const std::unique_lock outer(nested, std::chrono::hours(1));
      static_cast<void>(std::unique_lock(nested));
      ++other;
    }
    const std::lock_guard guard(suspending);
    spdag::fork_join([&] { ++third; }, [] { spdag::yield(); });
  });
}

template <class Mutex, class Condition>
void hand_over_by(bool waiter_is_first) {
  Mutex lock;
  Condition changed;
  int done = 0;
  std::array<long, 3> parts{};
  const auto fill = [&] {
    spdag::parallel_for(0U, 3U, [&](unsigned i) {
      parts[i] = 1;
      if (const std::lock_guard guard(lock); ++done == 3) changed.notify_one();
    });
  };
  const auto use = [&] {
    std::unique_lock guard(lock);
    changed.wait(guard, [&] { return done == 3; });
    guard.unlock();
    require(parts[0] + parts[1] + parts[2] == 3);
  };
  waiter_is_first ? void(spdag::fork_join(use, fill)) : void(spdag::fork_join(fill, use));
}

CLEAN(condition_variables) {
  hand_over_by<std::mutex, std::condition_variable>(false);
  for (const bool waiter_is_first : {false, true})
    hand_over_by<spdag::mutex, spdag::condition_variable>(waiter_is_first);
}

CLEAN(atomics_and_fences) {
  std::atomic<int> step{0};
  std::atomic_flag spin_lock;
  spdag::fork_join([&] { value = 1, step.store(1, std::memory_order_release); },
                   [&] { require(step.load(std::memory_order_acquire) == 1 && value == 1); });
  spdag::fork_join(
      [&] {
        value = 2;
        std::atomic_thread_fence(std::memory_order_release);
        step.store(2, std::memory_order_relaxed);
      },
      [&] {
        require(step.load(std::memory_order_relaxed) == 2);
        std::atomic_thread_fence(std::memory_order_acquire);
        require(value == 2);
      });
  spdag::parallel_for(0, 100, [&](int) { require(!spin_lock.test_and_set()), ++other, spin_lock.clear(); });
}

CLEAN(waits) {
  spdag::semaphore permit(1);
  spdag::parallel_for(0, 10, [&](int) { permit.acquire(), ++value, permit.release(); });
  spdag::channel<std::string> lines(2);
  const auto send = [&] {
    for (int i = 0; i < 50; ++i) lines.push(std::string(100, 'x'));
    lines.close();
  };
  spdag::fork_join(send, [&] {
    while (const auto line = lines.pop()) other += line->back();
  });
  spdag::cancellation stop;
  spdag::cancellable(stop, [&] {
    const auto poll = [] {
      while (!spdag::cancellation_requested()) spdag::yield();
      require(value == 1);
    };
    spdag::fork_join(poll, [&] { value = 1, stop.request(); });
  });
}

CLEAN(futures) {
  spdag::promise<std::string> first, second;
  auto both = spdag::when_all(first.get_future(), second.get_future()).then([](auto pair) {
    return std::get<0>(pair) + std::get<1>(pair);
  });
  const auto shared = std::move(both).share();
  spdag::fork_join([&] { ++value, first.set_value(std::string(50, 'a')); },
                   [&] { second.set_value(std::string(50, 'b')); });
  spdag::parallel_for(0, 4, [&](int) { require(shared.get().size() == 100 && value == 1); });
  spdag::task_group group;
  for (int round = 0; round < 3; ++round) {
    ++value;
    group.run([&] { group.run([] { spdag::blocking([] { ++value; }); }); });
    group.wait();
  }
}

CLEAN(exceptions) {
  for (int round = 0; round < 3; ++round) {
    try {
      spdag::parallel_for(0, 100, [](int i) {
        spdag::finish([i] { spdag::async([i] { i < 50 ? void(scribble(i)) : throw std::runtime_error("failed"); }); });
      });
    } catch (const std::runtime_error& error) {
      value += error.what()[0];
    }
  }
}

CLEAN(one_exception_in_many_handlers) {
  std::vector<std::exception_ptr> copies(4, std::make_exception_ptr(std::runtime_error("failed")));
  spdag::parallel_for_each(copies, [](std::exception_ptr& own) {
    try {
      std::rethrow_exception(std::exchange(own, nullptr));
    } catch (const std::runtime_error& error) {
      require(error.what()[0] == 'f');
    }
  });
}

CLEAN(endless_loop_that_is_cancelled) {
  spdag::cancellation stop;
  require(!spdag::cancellable(stop, [&] { spdag::parallel_for(0L, 1L << 40, [&](long) { stop.request(); }); }));
}

CLEAN(own_threads) {
  spdag::event ready;
  std::thread helper;
  spdag::fork_join([&] { value = 1, helper = std::thread([&] { ++value, ready.set(); }); },
                   [&] { ready.wait(), ++value; });
  helper.join();
  require(std::async(std::launch::async, [] { return value; }).get() == 3);
}

CLEAN(ring_of_buffers_in_a_pipeline) {
  std::array<long, 4> ring{};
  unsigned next = 0;
  spdag::pipeline(
      ring.size(), [&] { return next < 100 ? std::optional(&(ring[next++ % 4] = 1)) : std::nullopt; },
      spdag::stage::parallel([](long* buffer) { return ++*buffer, buffer; }),
      spdag::stage::ordered([](const long* buffer) { value += *buffer; }));
}

CLEAN(pool_whose_functor_has_state) {
  const auto visit = [seen = std::vector<int>()](auto& pool, const std::string& path) mutable {
    seen.push_back(1);
    for (int i = 0; i < 2 && path.size() < 30; ++i) pool.enq(path + "x");
    return 1;
  };
  for (const auto order : {spdag::task_order::newest_first, spdag::task_order::oldest_first})
    require(spdag::execute_tasks(visit, std::string(20, 'x'), order) == 2047);
}

CLEAN(algorithms) {
  std::vector<std::string> words(20'000);
  std::vector<double> keys(40'000), kept(40'000);
  spdag::parallel_for(0U, words.size(), [&](std::size_t i) { words[i] = std::to_string(i * 7919 % 20'011); });
  spdag::parallel_for_tiles({200, 200}, {1, 1},
                            [&](auto lo, auto) { keys[lo[0] * 200 + lo[1]] = double(lo[1] ^ lo[0]); });
  spdag::parallel_sort(words.begin(), words.end());
  spdag::parallel_sort(keys.begin(), keys.end());
  spdag::parallel_inclusive_scan(keys.begin(), keys.end(), keys.begin());
  const auto is_large = [](double key) { return key > 1e6; };
  spdag::parallel_copy_if(keys.begin(), keys.end(), kept.begin(), is_large);
  require(*spdag::parallel_find_if(keys.begin(), keys.end(), is_large) == kept[0]);
  require(spdag::parallel_reduce(0U, 5000U, 0.0, [&](unsigned i) { return kept[i]; }, std::plus<>()) > 0);
  require(
      !spdag::parallel_reduce(0U, 500U, std::string(), [&](unsigned i) { return words[i]; }, std::plus<>()).empty());
  const auto add = [](std::vector<int>& all, int i) { all.push_back(i); };
  require(!spdag::parallel_fold(
               0, 999, [] { return std::vector<int>(); }, add, [&](auto& all, auto&& more) { add(all, more[0]); })
               .empty());
}

long spawn_fib(spdag::work_first::strand& own, int n) {
  if (n < 2) return n;
  std::array<long, 2> parts{};
  spdag::work_first::frame children(own);
  for (int i = 0; i < 2; ++i)
    children.spawn([&parts, n, i](auto& child) { parts.begin()[i] = spawn_fib(child, n - 1 - i); });
  children.sync();
  return parts[0] + parts[1];
}

spdag::coro::task<long> coro_fib(int n) {
  if (n < 2) co_return n;
  long a = 0, b = 0;
  co_await spdag::coro::fork(a, coro_fib, n - 1);
  co_await spdag::coro::call(b, coro_fib, n - 2);
  co_await spdag::coro::join();
  co_return a + b;
}

CLEAN(continuations) {
  spdag::parallel_for(0, 2, [](int) {
    require(spdag::work_first::run([](auto& root) { return spawn_fib(root, 12); }) == 144);
    require(spdag::coro::run(coro_fib, 12) == 144);
  });
}

CLEAN(ignored_block) {
  std::vector<long> by_worker(spdag::worker_count());
  spdag::parallel_for(0, 100, [&](int) {
    const spdag::check::ignore scope;
    ++by_worker[spdag::worker_index()];
    spdag::fork_join([] { ++value; }, [] { ++value; });
  });
}

}  // namespace
}  // namespace checked
