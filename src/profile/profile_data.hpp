#pragma once

#include "profile/recording.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct profile_data {
  sketch dag;
  effort total;
  std::int64_t span;
  box_id last;
  std::vector<label_share> shares;  ///< Of the critical path, longest first.
  trace events;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
