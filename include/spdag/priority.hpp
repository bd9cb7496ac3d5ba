#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {

/// How urgent a submitted job is. A higher job displaces a lower one, which is slowed but never stopped.
enum class priority : unsigned char { low, normal, high };

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
