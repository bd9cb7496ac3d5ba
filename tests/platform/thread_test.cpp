#include "platform/thread.hpp"

#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdint>

#include "platform/thread_stack.hpp"

namespace {

/// Writes to the far end of the caller's stack, to show that it is there, and returns how much lies below the caller.
std::size_t room_on_thread_stack() {
  const spdag::detail::address_range stack = spdag::detail::find_thread_stack();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  EXPECT_TRUE(stack.holds(here));
  *reinterpret_cast<volatile char*>(stack.low + (16 << 10)) = 0;
  return here - stack.low;
}

TEST(ThreadStack, OfTheMainThreadReachesNearlyToItsLimit) {
  rlimit limit{};
  ASSERT_EQ(getrlimit(RLIMIT_STACK, &limit), 0);
  EXPECT_GT(room_on_thread_stack(), std::min<rlim_t>(limit.rlim_cur, 8 << 20) / 2);
}

TEST(ThreadStack, OfASystemThreadIsRoomyHoweverSmallTheDefault) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  ASSERT_EQ(pthread_setattr_default_np(&small), 0);
  pthread_attr_destroy(&small);

  std::size_t room = 0;
  spdag::detail::system_thread thread;
  thread.begin([&] { room = room_on_thread_stack(); });
  thread.join();
  EXPECT_GT(room, 1U << 20);
}

}  // namespace
