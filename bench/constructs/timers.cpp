// A million pending timers: their memory, and the time to set and to cancel one, beside Boost.Asio's steady_timer.
// Then how late a short sleep ends while a crowd of timers falls due.
#include <malloc.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cstdio>
#include <optional>
#include <spdag/spdag.hpp>
#include <thread>

#include "race.hpp"

namespace {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;

constexpr std::size_t count = 1'000'000;
constexpr int rounds = 3;

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// With the allocator's headers and padding.
double heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

template <class F>
double nanoseconds_each(std::size_t times, F step) {
  const auto began = steady::now();
  step();
  return std::chrono::duration<double, std::nano>(steady::now() - began).count() / static_cast<double>(times);
}

// Each kind has a slot, which is all that its user keeps for one timer. cancel() also frees the timer.

struct after_timers {
  using slot = spdag::future<void>;
  static void set(slot& own) { own = spdag::after(1h); }
  static void cancel(slot& own) {
    own.cancel();
    require(own.ready(), "a cancelled timer is not ready");
    own = {};
  }
};

/// The promise counts too, and cancel() makes the next one.
struct cancel_after_timers {
  using slot = spdag::promise<void>;
  static void set(slot& own) { own.get_future().cancel_after(1h); }
  static void cancel(slot& own) { std::exchange(own, {}).set_value(); }
};

struct deadline_timers {
  struct slot {
    spdag::cancellation source;
    std::optional<spdag::deadline> limit;
  };
  static void set(slot& own) { own.limit.emplace(own.source, 1h); }
  static void cancel(slot& own) { own.limit.reset(); }
};

/// Asio frees a wait only when its handler has run, which is cheapest in batches on the cancelling thread.
struct asio_timers {
  using slot = std::optional<boost::asio::steady_timer>;
  void set(slot& own) {
    own.emplace(context, 1h).async_wait([](boost::system::error_code why) {
      require(why == boost::asio::error::operation_aborted, "Asio's timer was not cancelled");
    });
  }
  void cancel(slot& own) {
    own.reset();
    if (thread_local unsigned cancelled = 0; ++cancelled % 64 == 0) context.poll();
  }

  boost::asio::io_context context;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> stays_open{context.get_executor()};
};

/// Each thread sets a timer and cancels its oldest, as a server does with a thousand requests in progress.
template <class Timers>
double churn(unsigned threads) {
  constexpr std::size_t requests = 400'000;
  Timers timers;
  const auto serve = [&] {
    std::vector<typename Timers::slot> slots(1000);
    for (auto& each : slots) timers.set(each);
    for (std::size_t done = 0; done < requests / threads; done += slots.size()) {
      for (auto& each : slots) timers.cancel(each), timers.set(each);
    }
    for (auto& each : slots) timers.cancel(each);
  };
  return nanoseconds_each(requests, [&] {
    std::vector<std::thread> all(threads);
    for (std::thread& each : all) each = std::thread(serve);
    for (std::thread& each : all) each.join();
  });
}

template <class Timers>
void print_row(const char* name) {
  std::vector<double> bytes, set, cancel, alone, together;
  for (int round = 0; round < rounds; ++round) {
    Timers timers;
    const double before = heap_bytes();
    std::vector<typename Timers::slot> slots(count);
    set.push_back(nanoseconds_each(count, [&] {
      for (auto& each : slots) timers.set(each);
    }));
    bytes.push_back((heap_bytes() - before) / count);
    cancel.push_back(nanoseconds_each(count, [&] {
      for (auto& each : slots) timers.cancel(each);
    }));
    alone.push_back(churn<Timers>(1));
    together.push_back(churn<Timers>(spdag::worker_count()));
  }
  std::printf("| %s |", name);
  for (const auto& each : {bytes, set, cancel, alone, together}) std::printf(" %.0f |", bench::percentile(each, 0.5));
  std::printf("\n");
}

/// A sleep has the same kind of timer as a turn of the scheduler. The `spinners` show what busy processors alone cost.
void print_lateness(const char* name, std::size_t crowd, std::size_t spinners) {
  const steady::time_point due = steady::now() + 300ms;
  std::vector<spdag::future<void>> alarms(crowd);
  std::vector<deadline_timers::slot> limits(crowd);
  for (spdag::future<void>& each : alarms) each = spdag::after(due - steady::now());
  for (auto& each : limits) each.limit.emplace(each.source, due - steady::now());
  spdag::future<void> all = spdag::when_all(std::move(alarms));
  std::vector<std::thread> busy(spinners);
  for (std::thread& each : busy) {
    each = std::thread([due] {
      std::this_thread::sleep_until(due);
      while (steady::now() < due + 30ms) {
      }
    });
  }
  std::vector<double> late;
  spdag::scheduler(1).run([&] {
    spdag::sleep_until(due - 1ms);
    while (!all.ready() || steady::now() < due + 30ms) {
      const steady::time_point end = steady::now() + 2ms;
      spdag::sleep_until(end);
      late.push_back(std::chrono::duration<double, std::milli>(steady::now() - end).count());
    }
  });
  all.get();
  for (std::thread& each : busy) each.join();
  std::printf("| %s | %.2f | %.2f |\n", name, bench::percentile(late, 0.5), bench::percentile(late, 1));
}

}  // namespace

int main() try {
  std::printf("| Timer | Bytes | Set, ns | Cancel, ns | Both, 1 thread | Both, %u threads |\n", spdag::worker_count());
  std::printf("|---|--:|--:|--:|--:|--:|\n");
  print_row<after_timers>("`after`");
  print_row<cancel_after_timers>("`cancel_after`, with its promise");
  print_row<deadline_timers>("`deadline`, with its cancellation");
  print_row<asio_timers>("Boost.Asio's `steady_timer`");
  std::printf("\n| Meanwhile | Median lateness of a 2 ms sleep, ms | Worst |\n|---|--:|--:|\n");
  print_lateness("Nothing", 0, 0);
  print_lateness("Two threads spin", 0, 2);
  print_lateness("200,000 `after`s and 200,000 deadlines fall due", 200'000, 0);
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "timers: %s\n", error.what()));
  return 1;
}
