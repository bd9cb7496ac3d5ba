// Things that the system may refuse, and a way to have it refuse them. The hooks are in the two *_hooks_test.cpp files.
#pragma once

#include <atomic>
#include <ostream>

// ThreadSanitizer's operator new cannot be replaced.
#if defined(__has_feature)
#if !__has_feature(thread_sanitizer)
#define SPDAG_TEST_HOOKS_NEW 1
#endif
#elif !defined(__SANITIZE_THREAD__)
#define SPDAG_TEST_HOOKS_NEW 1
#endif

namespace faults {

#ifdef SPDAG_TEST_HOOKS_NEW
inline constexpr bool hooks_new = true;
#else
inline constexpr bool hooks_new = false;
#endif

/// Request number `first`, from 0, is refused, and if the fault is `lasting` so is every later one.
struct fault {
  long first = 0;
  bool lasting = false;

  friend std::ostream& operator<<(std::ostream& out, const fault& self) {
    return out << "refusing request " << self.first << (self.lasting ? " and all after it" : " alone");
  }
};

class resource {
 public:
  void arm(fault planned) noexcept {
    first_ = planned.first;
    lasting_ = planned.lasting;
    requests_ = 0;
    struck_ = false;
    armed_ = true;
  }
  void disarm() noexcept { armed_ = false; }

  /// Whether a request has been refused since arm().
  bool has_struck() const noexcept { return struck_; }

  long requests() const noexcept { return requests_; }

  /// For the hooks: counts one request.
  bool refuses() noexcept {
    if (!armed_) return false;
    const long number = requests_++;
    if (lasting_ ? number < first_ : number != first_) return false;
    struck_ = true;
    return true;
  }

 private:
  std::atomic<bool> armed_{false}, lasting_{false}, struck_{false};
  std::atomic<long> first_{0}, requests_{0};
};

inline resource allocations, stack_mappings, thread_starts;

/// `live_blocks` counts the blocks that were allocated while `tracking` was set and have not been freed.
inline std::atomic<bool> tracking{false};
inline std::atomic<long> live_blocks{0};
inline std::atomic<long> live_stacks{0};

}  // namespace faults
