// The texts of labels, kept once for the whole process so that tasks and events can carry a number.
#pragma once

#include <string_view>

#include "observer/observer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Stands for those that there was no room to tell apart.
inline constexpr label_id other_labels = 1;

label_id intern_label(std::string_view name) noexcept;
std::string_view text_of(label_id name);

}  // namespace detail
}  // namespace v1
}  // namespace spdag
