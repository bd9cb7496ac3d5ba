// Reads every regular file under some paths, in parallel. A task either lists one directory or reads a few of its
// files.
//
// Waiting tasks hold paths, not descriptors, so no depth or width of tree can use the descriptors up.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <memory>
#include <spdag/spdag.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "console.hpp"
#include "descriptor.hpp"

namespace example {

struct walk_totals {
  std::uint64_t files = 0;  // Readable or not.
  std::uint64_t failures = 0;

  walk_totals& operator+=(const walk_totals& other) {
    files += other.files;
    failures += other.failures;
    return *this;
  }
};

/// Thrown by the reader of a file, to have the walk report it and go on.
struct bad_content : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class file_chunks {
 public:
  file_chunks(descriptor file, std::string& buffer, console& progress)
      : file_(std::move(file)), buffer_(buffer), progress_(progress) {}

  /// Valid until the next call. Empty at the end of the file.
  std::string_view next() {
    if (has_ended_) return {};
    const std::string_view chunk = file_.read_into(buffer_);
    has_ended_ = chunk.size() < buffer_.size();
    progress_.advance(0, chunk.size());
    return chunk;
  }

 private:
  descriptor file_;
  std::string& buffer_;
  console& progress_;
  bool has_ended_ = false;
};

struct walk_task {
  std::string directory;           // Ends in a slash; or is empty, and the names are where the walk starts.
  std::vector<std::string> names;  // The files to read; if none, the directory is to be listed.
};

/// execute_tasks gives each participant its own copy, and so its own buffer.
template <class Totals>
class walker {
 public:
  using reader = std::function<void(file_chunks&, Totals&)>;

  walker(console& messages, reader read_file) : console_(&messages), read_file_(std::move(read_file)) {}

  Totals operator()(spdag::task_pool<walk_task>& pool, const walk_task& next) {
    Totals found;
    if (next.directory.empty() && next.names.size() != 1) {
      for (const std::string& root : next.names) pool.enq({"", {root}});
    } else if (next.directory.empty()) {
      attempt("", next.names[0], found, [&] { start_at(pool, next.names[0], found); });
    } else {
      attempt(next.directory, "", found,
              [&] { next.names.empty() ? list(pool, next.directory, found) : read_all(next, found); });
    }
    console_->advance(found.files, 0);
    return found;
  }

 private:
  static constexpr std::size_t files_per_task = 16;

  struct listing_closer {
    void operator()(DIR* listing) const { closedir(listing); }
  };

  // Reports a failure of `step`, and goes on.
  template <class Step>
  void attempt(const std::string& directory, std::string_view name, Totals& found, const Step& step) {
    const auto report = [&](const std::string& reason) {
      console_->complain(directory + std::string(name), reason);
      ++found.failures;
    };
    try {
      step();
    } catch (const std::system_error& error) {
      report(error.code().message());
    } catch (const bad_content& error) {
      report(error.what());
    }
  }

  void start_at(spdag::task_pool<walk_task>& pool, const std::string& root, Totals& found) {
    struct stat status{};
    if (stat(root.c_str(), &status) != 0) throw_errno();
    if (S_ISDIR(status.st_mode)) return pool.enq({root.back() == '/' ? root : root + '/', {}});
    ++found.files;
    read_one(descriptor(root, O_RDONLY | O_NOCTTY), found);
  }

  void list(spdag::task_pool<walk_task>& pool, const std::string& directory, Totals& found) {
    descriptor opened = open_directory(directory, O_RDONLY);
    const std::unique_ptr<DIR, listing_closer> listing(fdopendir(opened.get()));
    if (!listing) throw_errno();
    const int inside = opened.release();

    std::vector<std::string> files;
    const auto hand_over = [&] { pool.enq({directory, std::exchange(files, {})}); };
    for (errno = 0; const dirent* entry = readdir(listing.get()); errno = 0) {
      const std::string name = entry->d_name;
      unsigned type = entry->d_type;
      if (type == DT_UNKNOWN) attempt(directory, name, found, [&] { type = type_of(inside, name.c_str()); });
      if (type == DT_DIR && name != "." && name != "..") pool.enq({directory + name + '/', {}});
      if (type == DT_REG) files.push_back(name);
      if (files.size() == files_per_task) hand_over();
    }
    const int error = errno;
    if (!files.empty()) hand_over();
    if (error != 0) throw std::system_error(error, std::generic_category());
  }

  void read_all(const walk_task& batch, Totals& found) {
    found.files += batch.names.size();
    const descriptor directory = open_directory(batch.directory, O_PATH);
    for (const std::string& name : batch.names) {
      attempt(batch.directory, name, found, [&] {
        // Since it was listed, the file may have been replaced by a link or a FIFO.
        read_one(descriptor(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY), found);
      });
    }
  }

  void read_one(descriptor file, Totals& found) {
    buffer_.resize(std::size_t{128} << 10);
    file_chunks chunks(std::move(file), buffer_, *console_);
    read_file_(chunks, found);
  }

  console* console_;
  reader read_file_;
  std::string buffer_;
};

/// A participant has at most two descriptors open.
inline std::size_t participant_limit() {
  constexpr rlim_t reserved = 16;
  rlimit descriptors{};
  if (getrlimit(RLIMIT_NOFILE, &descriptors) != 0 || descriptors.rlim_cur < reserved + 2) return 1;
  return std::min<std::size_t>(spdag::worker_count(), (descriptors.rlim_cur - reserved) / 2);
}

/// Sums what `read_file` adds to a Totals, which extends walk_totals. A root may be a symbolic link or a pipe; below
/// the roots, both are passed over.
template <class Totals>
Totals walk_trees(std::vector<std::string> roots, console& messages, typename walker<Totals>::reader read_file) {
  return spdag::execute_tasks(participant_limit(), walker<Totals>(messages, std::move(read_file)),
                              walk_task{"", std::move(roots)});
}

}  // namespace example
