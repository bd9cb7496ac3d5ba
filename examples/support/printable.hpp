// Names from outside the program, made fit to print.
#pragma once

#include <string>

namespace example {

/// Replaces control characters, with which a file's name could break a line or drive the terminal.
inline std::string printable(std::string text) {
  for (char& each : text) {
    if (static_cast<unsigned char>(each) < ' ' || each == '\x7f') each = '?';
  }
  return text;
}

inline std::string in_quotes(const std::string& name) { return '\'' + printable(name) + '\''; }

}  // namespace example
