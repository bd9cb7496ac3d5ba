// Counts the regular files under some directories, and their lines and bytes, as find and wc would. A task either lists
// one directory or reads a few of its files.
//
// Waiting tasks hold paths, not descriptors, so no depth or width of tree can use the descriptors up.
#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <spdag/spdag.hpp>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "command_line.hpp"
#include "console.hpp"

namespace {

struct counts {
  std::uint64_t files = 0;
  std::uint64_t lines = 0;
  std::uint64_t bytes = 0;
  std::uint64_t failures = 0;

  counts& operator+=(const counts& other) {
    files += other.files;
    lines += other.lines;
    bytes += other.bytes;
    failures += other.failures;
    return *this;
  }
};

struct task {
  std::string directory;           // Ends in a slash.
  std::vector<std::string> files;  // The files to read; if none, the directory is to be listed.
};

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

// Owns an open file.
class descriptor {
 public:
  descriptor() = default;
  descriptor(const descriptor& directory, const std::string& name, int flags)
      : number_(openat(directory.number_, name.c_str(), flags | O_CLOEXEC)) {
    if (number_ < 0) throw_errno();
  }
  descriptor(descriptor&& other) noexcept : number_(other.release()) {}
  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  int release() { return std::exchange(number_, AT_FDCWD); }

 private:
  int number_ = AT_FDCWD;
};

// Goes in steps, since a path may be longer than the kernel takes at once.
descriptor open_directory(std::string_view path, int access) {
  descriptor reached;
  do {
    const std::size_t step = path.rfind('/', PATH_MAX - 2) + 1;
    if (step == 0) throw std::system_error(ENAMETOOLONG, std::generic_category());
    reached =
        descriptor(reached, std::string(path.substr(0, step)), O_DIRECTORY | (step == path.size() ? access : O_PATH));
    path.remove_prefix(step);
  } while (!path.empty());
  return reached;
}

// The DT_ constant for what `name` itself is, not for what it links to.
unsigned type_of(int directory, const char* name) {
  struct stat status{};
  if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0) throw_errno();
  return IFTODT(status.st_mode);
}

// execute_tasks gives each participant its own copy, and so its own buffer.
class walker {
 public:
  explicit walker(example::console& console) : console_(&console) {}

  counts operator()(spdag::task_pool<task>& pool, const task& next) {
    counts found;
    found.files = next.files.size();
    attempt(next.directory, "", found,
            [&] { next.files.empty() ? list(pool, next.directory, found) : read_all(next, found); });
    console_->advance(found.files, found.bytes);
    return found;
  }

 private:
  static constexpr std::size_t files_per_task = 16;

  struct listing_closer {
    void operator()(DIR* listing) const { closedir(listing); }
  };

  // Reports a failure of `step`, and goes on.
  template <class Step>
  void attempt(const std::string& directory, std::string_view name, counts& found, const Step& step) {
    try {
      step();
    } catch (const std::system_error& error) {
      console_->complain(directory + std::string(name), error.code().message());
      ++found.failures;
    }
  }

  void list(spdag::task_pool<task>& pool, const std::string& directory, counts& found) {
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

  void read_all(const task& batch, counts& found) {
    const descriptor directory = open_directory(batch.directory, O_PATH);
    buffer_.resize(std::size_t{128} << 10);
    for (const std::string& name : batch.files) {
      attempt(batch.directory, name, found, [&] {
        // Since it was listed, the file may have been replaced by a link or a FIFO.
        const descriptor file(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
        while (const ssize_t size = read(file.get(), buffer_.data(), buffer_.size())) {
          if (size < 0) throw_errno();
          found.bytes += static_cast<std::uint64_t>(size);
          found.lines += static_cast<std::uint64_t>(std::count(buffer_.begin(), buffer_.begin() + size, '\n'));
        }
      });
    }
  }

  example::console* console_;
  std::vector<char> buffer_;
};

// A participant has at most two descriptors open.
std::size_t participant_limit() {
  constexpr rlim_t reserved = 16;
  rlimit descriptors{};
  if (getrlimit(RLIMIT_NOFILE, &descriptors) != 0 || descriptors.rlim_cur < reserved + 2) return 1;
  return std::min<std::size_t>(spdag::worker_count(), (descriptors.rlim_cur - reserved) / 2);
}

counts count_tree(const std::string& root) {
  example::console console("tree_stats");
  task first;
  try {
    const unsigned type = type_of(AT_FDCWD, root.c_str());
    if (type == DT_DIR) {
      first.directory = root.back() == '/' ? root : root + '/';
    } else if (type == DT_REG) {
      const std::size_t name = root.rfind('/') + 1;
      first = {name == 0 ? "./" : root.substr(0, name), {root.substr(name)}};
    } else {
      if (type == DT_LNK)
        console.complain(root, "a symbolic link; end it with a slash to count the directory it names");
      return {};
    }
  } catch (const std::system_error& error) {
    console.complain(root, error.code().message());
    return {0, 0, 0, 1};
  }
  return spdag::execute_tasks(participant_limit(), walker(console), std::move(first));
}

void print_row(const counts& row, const std::string& name) {
  std::printf("%10" PRIu64 " %12" PRIu64 " %15" PRIu64 "  %s\n", row.files, row.lines, row.bytes,
              example::printable(name).c_str());
}

int program(const example::arguments& given) {
  if (given.empty()) throw example::bad_argument("no directory given");
  for (const std::string& root : given) {
    if (root[0] == '-') throw example::bad_argument("unknown option '" + root + "'; for a directory, put ./ before it");
  }

  std::vector<counts> rows;
  for (const std::string& root : given) rows.push_back(count_tree(root));

  counts total;
  std::printf("%10s %12s %15s\n", "files", "lines", "bytes");
  for (std::size_t i = 0; i < rows.size(); ++i) {
    print_row(rows[i], given[i]);
    total += rows[i];
  }
  if (rows.size() > 1) print_row(total, "total");
  return total.failures == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, "tree_stats",
                      "DIR...\nCounts the regular files, lines and bytes under each DIR, following no symbolic link.\n"
                      "What cannot be read is reported, and makes the exit status 1.",
                      program);
}
