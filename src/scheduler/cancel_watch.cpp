#include "scheduler/cancel_watch.hpp"

#include <algorithm>
#include <boost/intrusive/set.hpp>
#include <spdag/dag/snzi.hpp>

#include "platform/address_table.hpp"
#include "scheduler/note_lock.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

class alignas(cache_line) watch_bucket {
 public:
  void add(cancel_watch::link& added) noexcept {
    lock_.lock();
    links_.insert(added);
    unlock();
  }

  void remove(cancel_watch::link& removed) noexcept {
    lock_.lock();
    links_.erase(links_.iterator_to(removed));
    unlock();
  }

  void tell(const void* flag) noexcept {
    if (!lock_.lock_or_leave_note()) return;
    for (auto [next, last] = links_.equal_range(flag); next != last; ++next) next->watch->notify();
    unlock();
  }

 private:
  // A note does not say which flag it was for.
  void unlock() noexcept {
    lock_.unlock([this] {
      for (const cancel_watch::link& each : links_) each.scope->has_changed() ? each.watch->notify() : void();
    });
  }

  struct flag_of {
    using type = const void*;
    type operator()(const cancel_watch::link& each) const noexcept { return each.scope->flag_address(); }
  };

  note_lock lock_;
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
