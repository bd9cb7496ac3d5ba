// Joins a letter and a combining accent, as macOS stores them, into the one character that keyboards type. This is the
// part of Unicode's normal form C for the lower case of European alphabets and Vietnamese.
#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace example {

inline std::optional<char32_t> with_accent(char32_t letter, char32_t accent) {
  struct row {
    char32_t accent;
    std::u32string_view plain;
    std::u32string_view accented;
  };
  static constexpr std::array<row, 17> rows{{
      {0x300, U"aeiouеиâăêôơưy", U"àèìòùѐѝầằềồờừỳ"},
      {0x301, U"aeiouyclnrszϊαεηιϋουωгкâăêôơư", U"áéíóúýćĺńŕśźΐάέήίΰόύώѓќấắếốớứ"},
      {0x302, U"aeioucghjswyạẹọ", U"âêîôûĉĝĥĵŝŵŷậệộ"},
      {0x303, U"anoiuâăeêôơưy", U"ãñõĩũẫẵẽễỗỡữỹ"},
      {0x304, U"aeiou", U"āēīōū"},
      {0x306, U"aegiouиуạ", U"ăĕğĭŏŭйўặ"},
      {0x307, U"cegz", U"ċėġż"},
      {0x308, U"aeiouyιυеі", U"äëïöüÿϊϋёї"},
      {0x309, U"aâăeêioôơuưy", U"ảẩẳẻểỉỏổởủửỷ"},
      {0x30a, U"au", U"åů"},
      {0x30b, U"ou", U"őű"},
      {0x30c, U"cdelnrstz", U"čďěľňřšťž"},
      {0x31b, U"ou", U"ơư"},
      {0x323, U"aeioơuưy", U"ạẹịọợụựỵ"},
      {0x326, U"st", U"șț"},
      {0x327, U"cgklnrst", U"çģķļņŗşţ"},
      {0x328, U"aeiu", U"ąęįų"},
  }};
  for (const row& each : rows) {
    if (each.accent != accent) continue;
    if (const std::size_t at = each.plain.find(letter); at < each.plain.size()) return each.accented[at];
  }
  return std::nullopt;
}

}  // namespace example
