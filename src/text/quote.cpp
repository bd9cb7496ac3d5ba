#include "text/quote.hpp"

#include <ostream>

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::string_view replacement = "\xef\xbf\xbd";

/// The length of the character that `text` starts with, or 0 if it is ill formed (Unicode, table 3-7).
std::size_t character_length(std::string_view text) noexcept {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (length > text.size()) return 0;
  unsigned least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  unsigned most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (std::size_t i = 1; i < length; ++i, least = 0x80, most = 0xbf) {
    const auto next = static_cast<unsigned char>(text[i]);
    if (next < least || next > most) return 0;
  }
  return length;
}

template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    visit(length == 0 ? replacement : text.substr(0, length));
    text.remove_prefix(length == 0 ? 1 : length);
  }
}

bool is_control(std::string_view character) noexcept {
  return static_cast<unsigned char>(character[0]) < ' ' || character == "\x7f";
}

}  // namespace

std::string dot_string(std::string_view text) {
  // Graphviz refuses a token of over 16 KiB, but joins strings with a plus.
  constexpr std::size_t characters_in_a_piece = 2000;
  std::string quoted = "\"";
  std::size_t count = 0;
  for_each_character(text, [&](std::string_view character) {
    if (++count % characters_in_a_piece == 0) quoted += "\" + \"";
    if (character == "\"" || character == "\\") quoted += '\\';
    quoted += character == "\n"       ? "\\n"
              : character == "\t"     ? " "
              : character == "&"      ? "&amp;"
              : is_control(character) ? replacement
                                      : character;
  });
  return quoted + '"';
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for_each_character(text, [&](std::string_view character) {
    if (character == "\n") {
      quoted += "\\n";
    } else if (is_control(character)) {
      constexpr std::string_view digits = "0123456789abcdef";
      const auto code = static_cast<unsigned char>(character[0]);
      quoted += {'\\', 'u', '0', '0', digits[code / 16], digits[code % 16]};
    } else {
      if (character == "\"" || character == "\\") quoted += '\\';
      quoted += character;
    }
  });
  return quoted + '"';
}

std::string printable(std::string_view text) {
  std::string line;
  for_each_character(text, [&](std::string_view character) {
    const bool is_c1 = character >= "\xc2\x80" && character <= "\xc2\x9f";
    line += is_control(character) || is_c1 ? " " : character;
  });
  return line;
}

void write(std::ostream& out, std::string_view text) {
  out.write(text.data(), static_cast<std::streamsize>(text.size()));
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
