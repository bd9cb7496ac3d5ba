// A file that appears whole or not at all: it is written under another name, and renamed when complete.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "printable.hpp"

namespace example {

class replacement_file {
 public:
  /// Throws if `path` cannot be written, so that a program learns it before doing the work. Call it before starting
  /// threads that create files, since the only way to read the umask is to change it.
  explicit replacement_file(std::string path) : path_(std::move(path)) {
    std::error_code error;
    // Through any symbolic link, which the rename would otherwise replace.
    destination_ = std::filesystem::weakly_canonical(path_, error);
    if (error) fail(error.message());
    mode_ = mode_to_keep();
    temporary_ = destination_.parent_path() / ".unfinished-XXXXXX";
    file_ = mkstemp(temporary_.data());
    check(file_ >= 0);
  }
  replacement_file(const replacement_file&) = delete;
  replacement_file& operator=(const replacement_file&) = delete;

  ~replacement_file() {
    close(file_);
    if (!is_committed_) unlink(temporary_.c_str());
  }

  void append(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t size = write(file_, bytes.data(), bytes.size());
      check(size >= 0);
      bytes.remove_prefix(static_cast<std::size_t>(size));
    }
  }

  void commit() {
    fchmod(file_, mode_);  // Some file systems have no modes, which is no reason to lose the work.
    check(fsync(file_) == 0);
    check(std::rename(temporary_.c_str(), destination_.c_str()) == 0);
    is_committed_ = true;
  }

 private:
  [[noreturn]] void fail(const std::string& reason) const {
    throw std::runtime_error("cannot write " + in_quotes(path_) + ": " + reason);
  }

  void check(bool succeeded) const {
    if (!succeeded) fail(std::generic_category().message(errno));
  }

  mode_t mode_to_keep() const {
    struct stat old{};
    if (stat(destination_.c_str(), &old) != 0) {
      check(errno == ENOENT);
      const mode_t mask = umask(0);
      umask(mask);
      return 0666 & ~mask;
    }
    if (!S_ISREG(old.st_mode)) fail("it is not a regular file");
    check(access(destination_.c_str(), W_OK) == 0);
    return old.st_mode & 0777;
  }

  std::string path_;
  std::filesystem::path destination_;
  std::string temporary_;
  mode_t mode_ = 0;
  int file_ = -1;
  bool is_committed_ = false;
};

}  // namespace example
