// Declares the versioned namespace. It keeps two incompatible releases in one process from sharing a symbol.
//
// Open each level in turn, as below. Given the short form, `namespace spdag::detail {`, Clang finds the same names but
// leaves v1 out of their symbols, which then match neither GCC's nor its own from another translation unit.
#pragma once

namespace spdag {
inline namespace v1 {
namespace detail {}
namespace dag {}
}  // namespace v1
}  // namespace spdag
