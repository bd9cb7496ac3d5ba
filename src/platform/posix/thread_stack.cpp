#include "platform/thread_stack.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

// POSIX does not say where a thread's stack is, so every task runs on one of spdag's.
address_range find_thread_stack() noexcept { return {}; }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
