// Finds the words in UTF-8 text that arrives in pieces. A word is a run of letters and digits of any script, with the
// accents and apostrophes inside it, and comes out in lower case. A terminal's colour codes are passed over.
#pragma once

#include <array>
#include <clocale>
#include <cstdint>
#include <cwctype>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "accents.hpp"

namespace example {

/// Unicode's classes of character, whatever the user's locale, so that every user gets the same counts.
class alphabet {
 public:
  alphabet() {
    if (locale_ == nullptr) throw std::runtime_error("the locale C.UTF-8, which tells what a letter is, is missing");
    combining_ = wctype_l("combining", locale_);
  }
  alphabet(const alphabet&) = delete;
  alphabet& operator=(const alphabet&) = delete;
  ~alphabet() { freelocale(locale_); }

  bool is_letter_or_digit(char32_t code) const { return iswalnum_l(code, locale_) != 0; }
  bool is_accent(char32_t code) const { return iswctype_l(code, combining_, locale_) != 0; }
  char32_t lower(char32_t code) const { return towlower_l(code, locale_); }

 private:
  locale_t locale_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  wctype_t combining_{};
};

/// Calls `on_word(const std::string&)` for each word.
template <class OnWord>
class word_splitter {
 public:
  word_splitter(const alphabet& letters, OnWord on_word) : letters_(letters), on_word_(on_word) {}

  /// A piece may end inside a word or a character.
  void feed(std::string_view piece) {
    for (const char each : piece) decode(static_cast<unsigned char>(each));
  }

  void finish() { decode('\n'); }

  /// The first line with bytes that are not UTF-8, or 0. They end a word, as a space would.
  std::uint64_t first_bad_line() const { return first_bad_line_; }

 private:
  enum class escape { none, begun, open };

  // Longer words are cut short, so that a file with no spaces cannot fill the memory.
  static constexpr std::size_t longest_word = 200;

  void decode(unsigned char byte) {
    if (missing_ > 0 && (byte & 0xc0) == 0x80) {
      code_ = code_ << 6 | (byte & 0x3fU);
      if (--missing_ > 0) return;
      const bool is_surrogate = code_ >= 0xd800 && code_ <= 0xdfff;
      return code_ < least_code_ || code_ > 0x10ffff || is_surrogate ? reject() : take(code_);
    }
    if (missing_ > 0) reject();
    if (byte < 0x80) return take(byte);
    if (byte < 0xc0 || byte > 0xf4) return reject();
    missing_ = byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
    least_code_ = byte < 0xe0 ? 0x80 : byte < 0xf0 ? 0x800 : 0x10000;
    code_ = byte & (0x3fU >> missing_);
  }

  void reject() {
    if (first_bad_line_ == 0) first_bad_line_ = line_;
    missing_ = 0;
    end_word();
  }

  // A colour code is an escape, a bracket, some numbers and a final letter.
  bool is_in_colour_code(char32_t code) {
    const escape before = std::exchange(escape_, code == 0x1b ? escape::begun : escape::none);
    const bool goes_on = before == escape::begun ? code == '[' : before == escape::open && code >= '0' && code <= '?';
    if (goes_on) escape_ = escape::open;
    return escape_ != escape::none || (before == escape::open && code >= '@' && code <= '~');
  }

  void take(char32_t code) {
    if (is_in_colour_code(code)) return;
    constexpr char32_t soft_hyphen = 0xad, non_joiner = 0x200c, joiner = 0x200d, curly_apostrophe = 0x2019;
    const bool follows_letter = !word_.empty() && !after_apostrophe_;
    if (follows_letter && code >= 0x80 && letters_.is_accent(code)) {
      add_accent(code);
    } else if (letters_.is_letter_or_digit(code)) {
      if (after_apostrophe_) append('\'');
      after_apostrophe_ = false;
      append(letters_.lower(code));
    } else if (follows_letter && (code == '\'' || code == curly_apostrophe)) {
      after_apostrophe_ = true;
    } else if (code != soft_hyphen && code != non_joiner && code != joiner) {
      end_word();
      if (code == '\n') ++line_;
    }
  }

  void add_accent(char32_t accent) {
    const auto joined = word_.back() == '.' ? std::nullopt : with_accent(last_code_, accent);
    if (joined) word_.resize(last_start_);
    append(joined.value_or(accent));
  }

  void append(char32_t code) {
    if (word_.size() >= longest_word) {
      if (word_.back() != '.') word_ += "...";
      return;
    }
    last_code_ = code;
    last_start_ = word_.size();
    constexpr std::array<unsigned, 4> lead{0, 0xc0, 0xe0, 0xf0};
    unsigned rest = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    word_ += static_cast<char>(lead[rest] | code >> (6 * rest));
    while (rest-- > 0) word_ += static_cast<char>(0x80 | (code >> (6 * rest) & 0x3f));
  }

  void end_word() {
    if (!word_.empty()) on_word_(word_);
    word_.clear();
    after_apostrophe_ = false;
  }

  const alphabet& letters_;
  OnWord on_word_;
  escape escape_ = escape::none;
  std::string word_;
  char32_t last_code_ = 0;
  std::size_t last_start_ = 0;
  bool after_apostrophe_ = false;  // It belongs to the word only if a letter follows.
  char32_t code_ = 0;
  char32_t least_code_ = 0;  // A smaller one has a shorter encoding.
  unsigned missing_ = 0;     // Bytes of the character that are still to come.
  std::uint64_t line_ = 1;
  std::uint64_t first_bad_line_ = 0;
};

}  // namespace example
