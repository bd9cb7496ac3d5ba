#pragma once

/// @addtogroup topic_scheduler

#include <spdag/detail/hide_macros.hpp>

#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {

/// How urgent a submitted job is. A higher job displaces a lower one, which is slowed but never stopped.
enum class priority : unsigned char {
  low,     ///< For work in the background, which gives way to all other jobs.
  normal,  ///< The priority of a job that neither is given one nor inherits one.
  high,    ///< For urgent work, to which all other jobs give way.
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
