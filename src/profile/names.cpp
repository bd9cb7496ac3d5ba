#include "profile/names.hpp"

#include <deque>
#include <string>
#include <unordered_map>

#include "platform/process.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::size_t most_labels = 1 << 16;

struct name_table {
  std::deque<std::string> texts{"(no label)", "(other labels)"};
  std::unordered_map<std::string_view, label_id> ids;
};

/// Guarded by lock_process(), and never destroyed, since a trace is written at exit.
name_table& table() {
  static name_table* made = nullptr;
  return *(made = made != nullptr ? made : new name_table);
}

}  // namespace

label_id intern_label(std::string_view name) noexcept {
  try {
    const auto guard = lock_process();
    name_table& names = table();
    if (const auto known = names.ids.find(name); known != names.ids.end()) return known->second;
    if (names.texts.size() == most_labels) return other_labels;
    const auto id = static_cast<label_id>(names.texts.size());
    return names.ids.emplace(names.texts.emplace_back(name), id).first->second;
  } catch (const std::bad_alloc&) {
    return other_labels;
  }
}

std::string_view text_of(label_id name) {
  const auto guard = lock_process();
  return table().texts[name];
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
