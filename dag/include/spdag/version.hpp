// Declares the versioned namespace. After this header, `namespace spdag::detail {` and `namespace spdag::dag {` reopen
// the namespaces inside it, so that two incompatible releases in one process share no symbol.
#pragma once

namespace spdag {
inline namespace v1 {
namespace detail {}
namespace dag {}
}  // namespace v1
}  // namespace spdag
