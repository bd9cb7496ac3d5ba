#pragma once

#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Keeps the library that holds `address` loaded, whatever dlclose is told. It runs the loader.
void keep_loaded(const void* address) noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
