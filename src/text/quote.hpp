// Users' text inside other languages. Bytes that are not UTF-8 become U+FFFD.
#pragma once

#include <iosfwd>
#include <spdag/version.hpp>
#include <string>
#include <string_view>

namespace spdag {
inline namespace v1 {
namespace detail {

/// A quoted Graphviz string that is drawn as `text`.
std::string dot_string(std::string_view text);

/// A quoted JSON string.
std::string json_string(std::string_view text);

/// One line with no control characters, for messages.
std::string printable(std::string_view text);

/// Ignores the stream's width and other settings.
void write(std::ostream& out, std::string_view text);

}  // namespace detail
}  // namespace v1
}  // namespace spdag
