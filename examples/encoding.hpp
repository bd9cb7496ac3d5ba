// Telling from the start of a file whether it is text that the examples can read.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace example {

inline bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

inline std::string_view without_byte_order_mark(std::string_view head) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return head.substr(starts_with(head, mark) ? mark.size() : 0);
}

/// The name that iconv has for the encoding, if it is UTF-16 or UTF-32.
inline std::optional<std::string> wide_encoding(std::string_view head) {
  using namespace std::string_view_literals;
  if (starts_with(head, "\xff\xfe\0\0"sv) || starts_with(head, "\0\0\xfe\xff"sv)) return "UTF-32";
  if (starts_with(head, "\xff\xfe") || starts_with(head, "\xfe\xff")) return "UTF-16";

  // With no mark, go by pairs of bytes: most are ASCII text beside a zero, and none is a control character.
  const std::size_t pairs = std::min<std::size_t>(head.size() / 2, 512);
  for (std::size_t low = 0; low < 2 && pairs >= 4; ++low) {
    std::size_t ascii = 0;
    bool has_control = false;
    for (std::size_t i = 0; i < pairs; ++i) {
      if (head[2 * i + 1 - low] != '\0') continue;
      const auto code = static_cast<unsigned char>(head[2 * i + low]);
      if (code < ' ' && (code < '\t' || code > '\r')) has_control = true;
      if (code < 0x7f) ++ascii;
    }
    if (!has_control && ascii > pairs / 2) return low == 0 ? "UTF-16LE" : "UTF-16BE";
  }
  return std::nullopt;
}

inline std::string advice_to_convert(const std::string& encoding) {
  return "the text is " + encoding + "; save it as UTF-8, or convert it with iconv -f " + encoding + " -t UTF-8";
}

}  // namespace example
