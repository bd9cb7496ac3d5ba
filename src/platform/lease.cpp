#include "platform/lease.hpp"

#include "platform/futex.hpp"
#include "platform/process.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::chrono::milliseconds term{500};

// This counts up, so that a waiter can tell one holder from the next. It is odd while the lease is held.
std::atomic<int> current_ticket{0};

bool is_held(int ticket) noexcept { return ticket % 2 != 0; }

int advanced(int ticket, int steps) noexcept { return (ticket + steps) % (1 << 30); }

// The child of a fork() does not have the thread that held it.
[[gnu::constructor]] void free_lease_after_fork() noexcept {
  on_fork_in_child([] { current_ticket = 0; });
}

}  // namespace

loader_lease::loader_lease() noexcept {
  int seen = current_ticket;
  do {
    if (is_held(seen)) {
      const time_point expiry = time_point::clock::now() + term;
      while (current_ticket == seen && time_point::clock::now() < expiry) futex_wait(current_ticket, seen, expiry);
    }
    ticket_ = advanced(seen, is_held(seen) ? 2 : 1);
  } while (!current_ticket.compare_exchange_strong(seen, ticket_));
}

loader_lease::~loader_lease() {
  if (current_ticket.compare_exchange_strong(ticket_, advanced(ticket_, 1))) futex_wake(current_ticket);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
