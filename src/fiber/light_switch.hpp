#pragma once

#include "fiber/unwinding.hpp"
#include "platform/sanitizer.hpp"

extern "C" {
/// Saves the caller in `*saved` and calls `code(argument)` at `top`. Goes on with the saved context that it returns.
void spdag_v1_call_on_stack(void** saved, void* top, void* (*code)(void*), void* argument,
                            const spdag::detail::stack_link* link) noexcept;
void spdag_v1_swap_stacks(void** saved, void* target) noexcept;
/// A plain call, but for the caller that unwinders are shown.
void* spdag_v1_begin_stack(void* argument, void* (*code)(void*), const spdag::detail::stack_link* link) noexcept;
}

namespace spdag {
inline namespace v1 {
namespace detail {

// The assembly is written for ELF. Elsewhere, as on macOS, every switch is Boost's.
#if defined(__ELF__) && (defined(__x86_64__) || defined(__aarch64__))
inline constexpr bool has_light_switch = true;
#else
inline constexpr bool has_light_switch = false;
#endif

/// The sanitizers have to be told of each switch, which execution_context does.
inline bool can_switch_lightly() noexcept { return !sanitizer::checks_threads() && !sanitizer::checks_addresses(); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
