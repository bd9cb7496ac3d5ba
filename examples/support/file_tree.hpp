// Trees of files, cut into parts that can be listed and read on any thread, in any order.
//
// A part holds paths, not descriptors, so no depth or width of tree can use the descriptors up. std::filesystem cannot
// do this job, since it fails on a path longer than PATH_MAX.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "descriptor.hpp"
#include "printable.hpp"
#include "progress_line.hpp"

namespace example {

/// A directory to list, or a few files to read. A walk begins with `tree_part{paths}`. Those paths may be symbolic
/// links or pipes; below them, both are passed over.
struct tree_part {
  std::vector<std::string> names;  // If there are none, the directory is to be listed.
  std::string directory{};         // Ends in a slash, or is empty for the paths where the walk begins.
};

/// Thrown by the reader of a file, to have it reported as a failure. The walk goes on.
struct bad_content : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class file_chunks {
 public:
  file_chunks(descriptor file, std::string& buffer, std::atomic<std::uint64_t>& progress)
      : file_(std::move(file)), buffer_(buffer), progress_(progress) {
    buffer_.resize(std::size_t{128} << 10);
  }

  /// Valid until the next call. Empty at the end of the file.
  std::string_view next() {
    if (has_ended_) return {};
    const std::string_view chunk = file_.read_into(buffer_);
    has_ended_ = chunk.size() < buffer_.size();
    progress_ += chunk.size();
    return chunk;
  }

 private:
  descriptor file_;
  std::string& buffer_;
  std::atomic<std::uint64_t>& progress_;
  bool has_ended_ = false;
};

/// Reports what cannot be read on standard error, and goes on. A terminal also gets a line of progress.
class file_tree {
 public:
  explicit file_tree(const char* program) : program_(program) {}

  /// How many threads can visit parts at once within the limit on open files. Each has at most two open.
  static std::size_t most_visitors() {
    constexpr rlim_t reserved = 16;
    rlimit descriptors{};
    if (getrlimit(RLIMIT_NOFILE, &descriptors) != 0 || descriptors.rlim_cur < reserved + 2) return 1;
    return (descriptors.rlim_cur - reserved) / 2;
  }

  /// Calls `on_part(tree_part)` for each further part that `part` leads to, and `on_file(file_chunks&)` for each of its
  /// own files, whose chunks pass through `buffer`. Returns the number of those files, readable or not.
  template <class OnPart, class OnFile>
  std::size_t visit(const tree_part& part, std::string& buffer, const OnPart& on_part, const OnFile& on_file) {
    std::size_t files = 0;
    const auto read = [&](descriptor file) {
      file_chunks chunks(std::move(file), buffer, bytes_);
      on_file(chunks);
    };
    if (part.directory.empty() && part.names.size() != 1) {
      for (const std::string& root : part.names) on_part(tree_part{{root}});
    } else if (part.directory.empty()) {
      const std::string& root = part.names[0];
      attempt("", root, [&] {
        if (type_of(AT_FDCWD, root, 0) == DT_DIR) return on_part(tree_part{{}, root.back() == '/' ? root : root + '/'});
        files = 1;
        read(descriptor(root, O_RDONLY | O_NOCTTY));
      });
    } else if (part.names.empty()) {
      attempt(part.directory, "", [&] { list(part.directory, on_part); });
    } else {
      files = part.names.size();
      attempt(part.directory, "", [&] {
        const descriptor directory = open_directory(part.directory, search_only);
        // Since it was listed, a file may have been replaced by a link or a FIFO.
        constexpr int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
        for (const std::string& name : part.names)
          attempt(part.directory, name, [&] { read(descriptor(directory, name, flags)); });
      });
    }
    files_ += files;
    return files;
  }

  /// Says something about a path that is not a failure.
  void remark(const std::string& path, const std::string& text) const {
    // One call, which stdio keeps whole among threads.
    std::fprintf(stderr, "%s%s: %s: %s\n", progress_.eraser(), program_, in_quotes(path).c_str(), text.c_str());
  }

  bool has_failed() const { return has_failed_; }

 private:
  static constexpr std::size_t files_per_part = 16;

#ifdef O_PATH
  static constexpr int search_only = O_PATH;  // Needs no permission to read the directory.
#else
  static constexpr int search_only = O_SEARCH;
#endif

  struct listing_closer {
    void operator()(DIR* listing) const { closedir(listing); }
  };

  static unsigned type_of(int directory, const std::string& name, int flags) {
    struct stat status{};
    if (fstatat(directory, name.c_str(), &status, flags) != 0) throw_errno();
    return IFTODT(status.st_mode);
  }

  // Goes in steps, since a path may be longer than the kernel takes at once.
  static descriptor open_directory(std::string_view path, int access) {
    descriptor reached;
    do {
      const std::size_t step = path.rfind('/', PATH_MAX - 2) + 1;
      if (step == 0) throw std::system_error(ENAMETOOLONG, std::generic_category());
      const int flags = O_DIRECTORY | (step == path.size() ? access : search_only);
      reached = descriptor(reached, std::string(path.substr(0, step)), flags);
      path.remove_prefix(step);
    } while (!path.empty());
    return reached;
  }

  template <class Step>
  void attempt(const std::string& directory, const std::string& name, const Step& step) {
    try {
      return step();
    } catch (const std::system_error& error) {
      remark(directory + name, error.code().message());
    } catch (const bad_content& error) {
      remark(directory + name, error.what());
    }
    has_failed_ = true;
  }

  template <class OnPart>
  void list(const std::string& directory, const OnPart& on_part) {
    descriptor opened = open_directory(directory, O_RDONLY);
    const std::unique_ptr<DIR, listing_closer> listing(fdopendir(opened.get()));
    if (!listing) throw_errno();
    const int inside = opened.release();

    std::vector<std::string> files;
    const auto hand_over = [&] { on_part(tree_part{std::exchange(files, {}), directory}); };
    for (errno = 0; const dirent* entry = readdir(listing.get()); errno = 0) {
      const std::string name = entry->d_name;
      unsigned type = entry->d_type;
      if (type == DT_UNKNOWN) attempt(directory, name, [&] { type = type_of(inside, name, AT_SYMLINK_NOFOLLOW); });
      if (type == DT_DIR && name != "." && name != "..") on_part(tree_part{{}, directory + name + '/'});
      if (type == DT_REG) files.push_back(name);
      if (files.size() == files_per_part) hand_over();
    }
    const int error = errno;
    if (!files.empty()) hand_over();
    if (error != 0) throw std::system_error(error, std::generic_category());
  }

  const char* program_;
  std::atomic<bool> has_failed_{false};
  std::atomic<std::uint64_t> files_{0};
  std::atomic<std::uint64_t> bytes_{0};
  progress_line progress_{
      [this] { return std::to_string(files_) + " files, " + std::to_string(bytes_ >> 20) + " MiB so far"; }};
};

}  // namespace example
