#pragma once

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace bench {

/// Writes each row at once and whole, so that an interrupted run keeps its rows.
class csv_file {
 public:
  csv_file(std::filesystem::path path, const std::string& header) : path_(std::move(path)), out_(path_) {
    out_.precision(9);
    out_ << header;
    end_row();
  }

  template <class First, class... Rest>
  void row(const First& first, const Rest&... rest) {
    put(first);
    ((out_ << ',', put(rest)), ...);
    end_row();
  }

 private:
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  void put(Number value) {
    out_ << value;
  }

  template <class T>
  void put(const std::optional<T>& value) {
    if (value) put(*value);
  }

  /// Quoted, and kept from being taken for a formula.
  void put(std::string_view text) {
    out_ << '"' << (text.find_first_of("=+-@\t\r") == 0 ? "'" : "");
    for (const char each : text) out_ << (each == '"' ? "\"" : "") << each;
    out_ << '"';
  }

  void end_row() {
    if (!(out_ << '\n' << std::flush)) throw std::runtime_error("cannot write " + path_.string());
  }

  std::filesystem::path path_;
  std::ofstream out_;
};

}  // namespace bench
