#include "scheduler/cancel_watch.hpp"

#include <algorithm>
#include <boost/intrusive/set.hpp>
#include <mutex>
#include <spdag/dag/snzi.hpp>

#include "platform/address_table.hpp"
#include "platform/sanitizer.hpp"
#include "platform/spin_wait.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

class alignas(cache_line) watch_bucket {
 public:
  void add(cancel_watch::link& added) noexcept {
    const std::lock_guard guard(*this);
    links_.insert(added);
  }

  void remove(cancel_watch::link& removed) noexcept {
    const std::lock_guard guard(*this);
    links_.erase(links_.iterator_to(removed));
  }

  void tell(const void* flag) noexcept {
    state seen = state::free;
    while (!state_.compare_exchange_weak(seen, seen == state::free ? state::held : state::held_with_note)) {
    }
    if (seen != state::free) return;
    sanitizer::acquire(this);
    for (auto [next, last] = links_.equal_range(flag); next != last; ++next) next->watch->notify();
    unlock();
  }

  void lock() noexcept {
    const auto try_lock = [this] {
      state seen = state::free;
      return state_ == seen && state_.compare_exchange_strong(seen, state::held);
    };
    while (!try_lock() && !spin_until(try_lock, std::chrono::microseconds(5))) yield_processor();
    sanitizer::acquire(this);
  }

  void unlock() noexcept {
    for (;;) {
      sanitizer::release(this);
      if (state seen = state::held; state_.compare_exchange_strong(seen, state::free)) return;
      state_ = state::held;
      // The note does not say which flag it was for.
      for (const cancel_watch::link& each : links_) each.scope->has_changed() ? each.watch->notify() : void();
    }
  }

 private:
  enum class state : unsigned char { free, held, held_with_note };

  struct flag_of {
    using type = const void*;
    type operator()(const cancel_watch::link& each) const noexcept { return each.scope->flag_address(); }
  };

  std::atomic<state> state_{state::free};
  boost::intrusive::multiset<cancel_watch::link, boost::intrusive::key_of_value<flag_of>> links_;
};

using watch_table = address_table<watch_bucket>;

// A signal handler must not be the first to use the table.
[[gnu::constructor]] void make_watch_table() noexcept { watch_table::prepare(); }

}  // namespace

cancel_watch::cancel_watch(const cancel_scope* innermost, function_ref<void()> on_change) : notify(on_change) {
  for (const cancel_scope* each = innermost; each != nullptr; each = each->parent()) ++count_;
  if (count_ > few_.size()) many_ = std::make_unique<link[]>(count_);  // NOLINT(*-avoid-c-arrays)
  link* next = links();
  for (const cancel_scope* each = innermost; each != nullptr; each = each->parent(), ++next) {
    next->scope = each;
    next->watch = this;
  }
}

void cancel_watch::begin() noexcept {
  has_begun_ = true;
  std::for_each_n(links(), count_, [](link& each) { watch_table::at(each.scope->flag_address()).add(each); });
}

cancel_watch::~cancel_watch() {
  if (!has_begun_) return;
  std::for_each_n(links(), count_, [](link& each) { watch_table::at(each.scope->flag_address()).remove(each); });
}

void cancel_watch::tell(const void* flag) noexcept { watch_table::at(flag).tell(flag); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
