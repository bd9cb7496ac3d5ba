// The words of a text that arrives in pieces, by way of ICU. A word is a run of letters and digits of any script, with
// the accents and apostrophes inside it. It comes out as UTF-8, in lower case and in Unicode's normal form C.
#pragma once

#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/regex.h>
#include <unicode/ucnv.h>
#include <unicode/uniset.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "file_tree.hpp"

namespace example {

inline void check_icu(UErrorCode status) {
  if (U_FAILURE(status)) throw std::runtime_error(std::string("ICU failed: ") + u_errorName(status));
}

inline bool is_encoding(const std::string& name) {
  UErrorCode status = U_ZERO_ERROR;
  return !name.empty() && icu::LocalUConverterPointer(ucnv_open(name.c_str(), &status)).isValid();
}

/// Turns the bytes of one file into text.
class decoder {
 public:
  /// A byte order mark at the start of `head` names the encoding. `unmarked` is for a file that has none.
  decoder(std::string_view head, const std::string& unmarked) {
    UErrorCode status = U_ZERO_ERROR;
    const char* marked = ucnv_detectUnicodeSignature(head.data(), static_cast<int32_t>(head.size()), nullptr, &status);
    encoding_ = marked != nullptr ? marked : unmarked;
    converter_.adoptInstead(ucnv_open(encoding_.c_str(), &status));
    ucnv_setToUCallBack(converter_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
    if (U_FAILURE(status)) throw bad_content("not counted: ICU cannot read " + encoding_);
  }

  /// A piece may end inside a character. Invalid bytes become a space.
  icu::UnicodeString decode(std::string_view piece) {
    icu::UnicodeString text;
    std::array<char16_t, 4096> units;
    const char* from = piece.empty() ? "" : piece.data();
    const char* const end = from + piece.size();
    UErrorCode status = U_ZERO_ERROR;
    do {
      status = U_ZERO_ERROR;
      char16_t* to = units.data();
      ucnv_toUnicode(converter_.getAlias(), &to, to + units.size(), &from, end, nullptr,
                     static_cast<UBool>(piece.empty()), &status);
      text.append(units.data(), static_cast<int32_t>(to - units.data()));
      line_ += static_cast<std::uint64_t>(std::count(units.data(), to, u'\n'));
      if (U_FAILURE(status) && status != U_BUFFER_OVERFLOW_ERROR) {
        if (first_bad_line_ == 0) first_bad_line_ = line_;
        text.append(u' ');
      }
    } while (U_FAILURE(status));
    return text;
  }

  /// Throws bad_content if any bytes were invalid.
  void finish() {
    decode({});
    if (first_bad_line_ == 0) return;
    throw bad_content(
        "line " + std::to_string(first_bad_line_) + " is not " + encoding_ +
        ", so some words were counted in pieces; name its encoding with --encoding, such as windows-1252");
  }

 private:
  std::string encoding_;
  icu::LocalUConverterPointer converter_;
  std::uint64_t line_ = 1;
  std::uint64_t first_bad_line_ = 0;
};

/// For one thread at a time. It is slow to make, so keep it from file to file.
class word_splitter {
 public:
  word_splitter() {
    word_.setStackLimit(0, status_);
    check_icu(status_);
    in_word_.freeze();
  }

  /// Forgets what is left of a file that could not be read to its end.
  void restart() { waiting_.remove(); }

  /// Calls `on_word(const std::string&)` for each word. A piece may end inside a colour code or a word, which then
  /// waits for the next piece.
  template <class OnWord>
  void feed(const icu::UnicodeString& piece, const OnWord& on_word) {
    const icu::UnicodeString text = waiting_ + piece;
    const int32_t escape = text.lastIndexOf(u'\x1b', std::max(0, text.length() - longest_colour_code));
    const int32_t whole = escape < 0 ? text.length() : escape;
    const icu::UnicodeString plain = visible(text.tempSubString(0, whole));
    const int32_t cut = in_word_.spanBack(plain, plain.length(), USET_SPAN_SIMPLE);
    find_words(plain.tempSubString(0, cut), on_word);
    waiting_ = plain.tempSubStringBetween(cut, plain.moveIndex32(cut, 8 * longest_word)) + text.tempSubString(whole);
  }

  template <class OnWord>
  void finish(const OnWord& on_word) {
    find_words(visible(waiting_), on_word);
  }

 private:
  static constexpr int32_t longest_colour_code = 64;
  // In bytes. Longer words are cut short, so that a file with no spaces cannot fill the memory.
  static constexpr int32_t longest_word = 200;

  icu::UnicodeString visible(const icu::UnicodeString& text) {
    return invisible_.reset(text).replaceAll(icu::UnicodeString(), status_);
  }

  template <class OnWord>
  void find_words(const icu::UnicodeString& raw, const OnWord& on_word) {
    icu::UnicodeString text = composer_->normalize(raw, status_);
    // Outside Turkish, the lower case of a dotted capital I would keep the dot as an accent.
    text.findAndReplace(u"İ", u"i").findAndReplace(u"’", u"'").toLower(icu::Locale::getRoot());
    std::string word;
    for (word_.reset(text); word_.find(status_); word.clear()) {
      text.tempSubStringBetween(word_.start(status_), word_.end(status_)).toUTF8String(word);
      std::size_t size = longest_word;
      while (size < word.size() && U8_IS_TRAIL(word[size])) ++size;
      if (size < word.size()) word.replace(size, std::string::npos, "...");
      on_word(word);
    }
    check_icu(status_);
  }

  icu::UnicodeString waiting_;
  UErrorCode status_ = U_ZERO_ERROR;
  const icu::Normalizer2* composer_ = icu::Normalizer2::getNFCInstance(status_);
  // A terminal's colour codes, soft hyphens and joiners.
  icu::RegexMatcher invisible_{uR"(\e(?:\[[0-?]*[@-~]?)?|[\xad\x{200c}\x{200d}])", 0, status_};
  // Unicode's own word boundaries would join "std.vector" and "snake_case", which count as two words each here.
  icu::RegexMatcher word_{uR"([[:alnum:]][[:alnum:]\p{M}]*(?:'[[:alnum:]][[:alnum:]\p{M}]*)*)", 0, status_};
  icu::UnicodeSet in_word_{uR"([[:alnum:]\p{M}\'’])", status_};
};

}  // namespace example
