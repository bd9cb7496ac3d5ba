// Stands in for the shipped header. The model has no clock, so an owner may stop being eager at any operation.
#pragma once

#include <spdag/version.hpp>

#include "checker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class rate_meter {
 public:
  bool is_quick() noexcept {  // NOLINT(readability-convert-member-functions-to-static)
    const bool answer = model::choose(3) == 0;
    model::reach(answer ? "stopped being eager" : "stayed eager");
    return answer;
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
