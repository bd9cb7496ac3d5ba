#include "platform/futex.hpp"

#include <gtest/gtest.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>
#include <vector>

#include "support/scale.hpp"

namespace {

using spdag::detail::futex_wait;
using spdag::detail::futex_wake;
using spdag::detail::time_point;

void wait_while(std::atomic<int>& word, int value) {
  while (word == value) futex_wait(word, value, time_point::max());
}

TEST(Futex, DoesNotBlockOnAWordThatHasChangedOrPastTheDeadline) {
  std::atomic<int> word{1};
  futex_wait(word, 0, time_point::max());
  futex_wait(word, 1, time_point::clock::now());
  futex_wait(word, 1, time_point());
  EXPECT_EQ(word, 1);
}

TEST(Futex, SleepsUntilTheDeadline) {
  std::atomic<int> word{0};
  const time_point deadline = time_point::clock::now() + std::chrono::milliseconds(30);
  int waits = 0;
  for (; time_point::clock::now() < deadline; ++waits) futex_wait(word, 0, deadline);
  EXPECT_LE(waits, 3);
}

// There are more words than the POSIX back end has buckets.
TEST(Futex, WakesTheSleeperOfThatWordAndNoNeighbour) {
  std::array<std::atomic<int>, 300> words{};
  std::atomic<std::size_t> started{0};
  std::vector<std::thread> sleepers;
  sleepers.reserve(words.size());
  for (std::atomic<int>& word : words) sleepers.emplace_back([&] { ++started, wait_while(word, 0); });
  while (started < words.size()) std::this_thread::yield();
  for (std::size_t i = words.size(); i-- > 0;) {
    words[i] = 1;
    futex_wake(words[i]);
    sleepers[i].join();
  }
  EXPECT_EQ(started, words.size());
}

TEST(Futex, IsNoCancellationPoint) {
  std::atomic<int> word{0};
  bool has_returned = false;
  std::thread sleeper([&] {
    pthread_cancel(pthread_self());
    futex_wait(word, 0, time_point::clock::now() + std::chrono::milliseconds(5));
    int before = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    has_returned = before == PTHREAD_CANCEL_ENABLE;
  });
  sleeper.join();
  EXPECT_TRUE(has_returned);
}

// Deadlines pass just as wakes arrive. A waker that used a sleeper after its return would show under a sanitizer.
TEST(Futex, LosesNoWakeThatRacesWithADeadline) {
  constexpr int turns = support::scaled(20'000);
  std::atomic<int> turn{0};
  std::thread hasty([&] {
    for (int own = 1; own < turns; own += 2) {
      while (turn != own) futex_wait(turn, own - 1, time_point::clock::now() + std::chrono::microseconds(own % 7));
      ++turn;
      futex_wake(turn);
    }
  });
  for (int own = 0; own < turns; own += 2) {
    ++turn;
    futex_wake(turn);
    wait_while(turn, own + 1);
  }
  hasty.join();
  EXPECT_EQ(turn, turns);
}

std::atomic<int> signals_handled{0};

// The handler interrupts a thread that is itself inside futex_wake or futex_wait for the same word.
TEST(Futex, MayBeWokenFromASignalHandler) {
  if (support::sanitized) GTEST_SKIP() << "ThreadSanitizer holds a signal back until the thread's next library call";
  struct sigaction action{};
  action.sa_handler = [](int) {
    const int saved = errno;
    ++signals_handled;
    futex_wake(signals_handled);
    errno = saved;
  };
  ASSERT_EQ(sigaction(SIGUSR1, &action, nullptr), 0);

  constexpr int rounds = 2000;
  std::thread busy([] {
    while (signals_handled < rounds) {
      futex_wake(signals_handled);
      futex_wait(signals_handled, -1, time_point::max());
      std::this_thread::yield();
    }
  });
  for (int round = 0; round < rounds; ++round) {
    pthread_kill(busy.native_handle(), SIGUSR1);
    wait_while(signals_handled, round);
  }
  busy.join();
  EXPECT_EQ(signals_handled, rounds);
}

}  // namespace
