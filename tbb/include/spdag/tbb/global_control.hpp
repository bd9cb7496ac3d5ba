// Limits on every arena, which hold while an object exists.
#pragma once

#include <array>
#include <set>
#include <spdag/tbb/context.hpp>
#include <spdag/tbb/info.hpp>
#include <stdexcept>

namespace tbb {
inline namespace spdag_v1 {

namespace impl {

class arena;

/// How many reasons there are to submit work that begins outside any arena; see arena.hpp.
SPDAG_TBB_SHARED inline std::atomic<std::ptrdiff_t> reasons_to_submit{0};

}  // namespace impl

class SPDAG_TBB_SHARED global_control {
 public:
  enum parameter { max_allowed_parallelism, thread_stack_size, terminate_on_exception };

  global_control(parameter which, std::size_t value) : which_(which) {
    if (which == max_allowed_parallelism && value == 0)
      throw std::invalid_argument("spdag::tbb: max_allowed_parallelism must be at least 1");
    change([&](std::multiset<std::size_t>& all) { entry_ = all.insert(value); });
  }
  global_control(const global_control&) = delete;
  global_control& operator=(const global_control&) = delete;
  ~global_control() {
    change([&](std::multiset<std::size_t>& all) { all.erase(entry_); });
  }

  static std::size_t active_value(parameter which) {
    if (const std::size_t chosen = selected(which); chosen != 0 || which == terminate_on_exception) return chosen;
    return which == thread_stack_size ? spdag::options().stack_size
                                      : static_cast<std::size_t>(info::default_concurrency());
  }

 private:
  friend class impl::arena;

  /// Zero while no object sets it.
  static std::atomic<std::size_t>& selected(parameter which) noexcept {
    static std::atomic<std::size_t> parallelism{0}, stack_size{0};
    return which == max_allowed_parallelism ? parallelism
           : which == thread_stack_size     ? stack_size
                                            : impl::terminates_on_exception;
  }

  static std::multiset<std::size_t>& requests(parameter which) {
    static auto* const all = new std::array<std::multiset<std::size_t>, 3>;  // A control may be a static object.
    return (*all)[which];
  }

  template <class Change>
  void change(Change edit) {
    const std::lock_guard guard(lock);
    std::multiset<std::size_t>& all = requests(which_);
    const bool was_set = !all.empty();
    edit(all);
    if (which_ != terminate_on_exception) impl::reasons_to_submit += int{!all.empty()} - int{was_set};
    selected(which_) = all.empty() ? 0 : which_ == max_allowed_parallelism ? *all.begin() : *all.rbegin();
  }

  static inline std::mutex lock;

  parameter which_;
  std::multiset<std::size_t>::iterator entry_;
};

}  // namespace spdag_v1
}  // namespace tbb
