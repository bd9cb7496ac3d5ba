#include "platform/thread.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cassert>
#include <csignal>
#include <memory>
#include <spdag/detail/scope_guard.hpp>
#include <system_error>
#include <utility>

#include "platform/affinity.hpp"
#include "platform/futex.hpp"
#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// A fault that is blocked ends the process without calling its handler, and a profiler must sample every thread.
constexpr std::array never_blocked{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF, SIGVTALRM};

// A failed write raises these on its own thread. A program blocks them to get an error instead, so they are inherited.
constexpr std::array raised_by_writes{SIGPIPE, SIGXFSZ};

sigset_t asynchronous_signals() noexcept {
  sigset_t signals;
  sigfillset(&signals);
  for (const int each : never_blocked) sigdelset(&signals, each);
  for (const int each : raised_by_writes) sigdelset(&signals, each);
  return signals;
}

void unblock_faults_and_profilers() noexcept {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int each : never_blocked) sigaddset(&signals, each);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

/// musl gives a thread 128 KiB of stack and macOS 512 KiB, which is too little for a user's hooks and blocking calls.
pthread_t start_with_roomy_stack(void* (*routine)(void*), void* argument) {
  constexpr std::size_t least_size = std::size_t{2} << 20;
  pthread_attr_t attributes;
  pthread_t thread{};
  int error = pthread_attr_init(&attributes);
  if (error == 0) {
    std::size_t size = 0;
    pthread_attr_getstacksize(&attributes, &size);
    if (size < least_size) pthread_attr_setstacksize(&attributes, least_size);
    error = pthread_create(&thread, &attributes, routine, argument);
    pthread_attr_destroy(&attributes);
  }
  if (error != 0) throw std::system_error(error, std::generic_category(), "spdag: cannot start a thread");
  return thread;
}

}  // namespace

struct system_thread::orders {
  void follow() {
    unblock_faults_and_profilers();
    while (are_given == 0) futex_wait(are_given, 0, time_point::max());
    sanitizer::acquire(this);
    if (body) body();
  }

  std::atomic<int> are_given{0};
  std::function<void()> body;
};

system_thread::system_thread() {
  auto own = std::make_unique<orders>();
  // A thread begins with its starter's mask. If it set its own, a signal could come first.
  const sigset_t blocked = asynchronous_signals();
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const scope_guard restore([&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); });
  const auto follow = [](void* given) -> void* {
    std::unique_ptr<orders>(static_cast<orders*>(given))->follow();
    return nullptr;
  };
  thread_ = start_with_roomy_stack(follow, own.get());
  orders_ = own.release();
}

system_thread::~system_thread() {
  if (orders_ != nullptr) {
    begin(nullptr);
    join();
  }
  if (!is_joined_) pthread_detach(thread_);
}

void system_thread::bind(const std::vector<int>& cpus) noexcept {
  assert(orders_ != nullptr);
  bind_thread(thread_, cpus.data(), cpus.size());
}

void system_thread::bind(int cpu) noexcept {
  assert(orders_ != nullptr);
  bind_thread(thread_, &cpu, 1);
}

void system_thread::begin(std::function<void()> body) noexcept {
  assert(orders_ != nullptr);
  orders& given = *std::exchange(orders_, nullptr);
  given.body = std::move(body);
  std::atomic<int>& word = given.are_given;
  sanitizer::release(&given);
  word = 1;
  futex_wake(word);
}

void system_thread::join() noexcept {
  assert(orders_ == nullptr && !is_joined_);
  pthread_join(thread_, nullptr);
  is_joined_ = true;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
