// Reading a file or a directory by its descriptor. A failure throws std::system_error.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace example {

[[noreturn]] inline void throw_errno() { throw std::system_error(errno, std::generic_category()); }

/// Owns an open file.
class descriptor {
 public:
  descriptor() = default;
  descriptor(const descriptor& directory, const std::string& name, int flags)
      : number_(openat(directory.number_, name.c_str(), flags | O_CLOEXEC)) {
    if (number_ < 0) throw_errno();
  }
  descriptor(const std::string& path, int flags) : descriptor(descriptor(), path, flags) {}
  descriptor(descriptor&& other) noexcept : number_(other.release()) {}
  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~descriptor() {
    if (number_ >= 0) close(number_);
  }

  /// Fills `buffer`, short only at the end of the file, so that how a pipe delivers its bytes makes no difference.
  std::string_view read_into(std::string& buffer) const {
    std::size_t filled = 0;
    while (filled < buffer.size()) {
      const ssize_t size = read(number_, &buffer[filled], buffer.size() - filled);
      if (size < 0) throw_errno();
      if (size == 0) break;
      filled += static_cast<std::size_t>(size);
    }
    return {buffer.data(), filled};
  }

  int get() const { return number_; }
  int release() { return std::exchange(number_, AT_FDCWD); }

 private:
  int number_ = AT_FDCWD;
};

}  // namespace example
