#include <spdag/errors.hpp>

namespace spdag {
inline namespace v1 {

usage_error::~usage_error() = default;

cycle_error::~cycle_error() = default;

const char* cancelled::what() const noexcept { return "spdag: the work was cancelled"; }

}  // namespace v1
}  // namespace spdag
