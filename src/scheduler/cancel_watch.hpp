// Tells a task that waits when its cancellation scopes may have changed. A running task is told through its limit.
//
// Invariant: a watch is in place before its task asks whether it is cancelled, and a flag changes before its watches
// are told, so one of the two sees the other. Telling never waits for a lock, since it may happen in a signal handler
// on the thread that holds that. It leaves a note for the holder, who does the telling on the way out.
#pragma once

#include <boost/intrusive/set_hook.hpp>
#include <memory>
#include <spdag/detail/function_ref.hpp>

#include "scheduler/cancel_scope.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class cancel_watch {
 public:
  /// Its part in the table, for one scope.
  struct link : boost::intrusive::set_base_hook<> {
    const cancel_scope* scope = nullptr;
    const cancel_watch* watch = nullptr;
  };

  /// `on_change` may be called often, from any thread or a signal handler. Throws std::bad_alloc.
  cancel_watch(const cancel_scope* innermost, function_ref<void()> on_change);
  cancel_watch(const cancel_watch&) = delete;
  cancel_watch& operator=(const cancel_watch&) = delete;
  ~cancel_watch();

  /// Puts it in place. Until then `on_change` is not called.
  void begin() noexcept;

  /// Tells those that watch the flag at this address, which may be gone by now.
  static void tell(const void* flag) noexcept;

  const function_ref<void()> notify;

 private:
  link* links() noexcept { return many_ ? many_.get() : few_.data(); }

  std::size_t count_ = 0;
  bool has_begun_ = false;
  std::array<link, 2> few_;
  std::unique_ptr<link[]> many_;  // NOLINT(*-avoid-c-arrays): links cannot move.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
