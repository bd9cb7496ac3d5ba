// Counts the regular files under some directories, and their lines and bytes, as find and wc would. It shows
// execute_tasks on work that is discovered as it is done: listing a directory makes more tasks, and the results of all
// the tasks are added up with no lock.
#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <spdag/spdag.hpp>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "support/command_line.hpp"
#include "support/file_tree.hpp"

namespace {

using example::tree_part;

struct counts {
  std::uint64_t files = 0;
  std::uint64_t lines = 0;
  std::uint64_t bytes = 0;

  counts& operator+=(const counts& other) {
    files += other.files;
    lines += other.lines;
    bytes += other.bytes;
    return *this;
  }
};

counts count_tree(example::file_tree& tree, const std::string& root) {
  // Each worker that takes part gets its own copy of this function, and so its own buffer.
  auto count_part = [&tree, buffer = std::string()](spdag::task_pool<tree_part>& pool, const tree_part& part) mutable {
    counts found;
    const auto count_file = [&](example::file_chunks& file) {
      for (std::string_view chunk = file.next(); !chunk.empty(); chunk = file.next()) {
        found.bytes += chunk.size();
        found.lines += static_cast<std::uint64_t>(std::count(chunk.begin(), chunk.end(), '\n'));
      }
    };
    found.files = tree.visit(part, buffer, [&](tree_part inner) { pool.enq(std::move(inner)); }, count_file);
    return found;
  };
  // The first argument limits the number of workers, here so that they cannot run out of file descriptors.
  const std::size_t workers = std::min<std::size_t>(spdag::worker_count(), example::file_tree::most_visitors());
  return spdag::execute_tasks(workers, count_part, tree_part{{root}});
}

// Like find, this counts nothing for a link, a pipe or a device. If the path is bad, the walk will say why.
bool is_passed_over(const example::file_tree& tree, const std::string& root) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::symlink_status(root, ignored);
  if (is_symlink(status)) tree.remark(root, "a symbolic link; end it with a slash to count the directory it names");
  return is_symlink(status) || is_other(status);
}

void print_row(const counts& row, const std::string& name) {
  std::printf("%10" PRIu64 " %12" PRIu64 " %15" PRIu64 "  %s\n", row.files, row.lines, row.bytes,
              example::printable(name).c_str());
}

int print_table(const std::vector<std::string>& roots) {
  std::vector<counts> rows;
  int status = 0;
  for (const std::string& root : roots) {
    example::file_tree tree("tree_stats");
    rows.push_back(is_passed_over(tree, root) ? counts() : count_tree(tree, root));
    if (tree.has_failed()) status = 1;
  }

  counts total;
  std::printf("%10s %12s %15s\n", "files", "lines", "bytes");
  for (std::size_t i = 0; i < rows.size(); ++i) {
    print_row(rows[i], roots[i]);
    total += rows[i];
  }
  if (rows.size() > 1) print_row(total, "total");
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> roots;
  example::command_line line(
      "tree_stats",
      "DIR...\nCounts the regular files, lines and bytes under each DIR, following no symbolic link.\n"
      "What cannot be read is reported, and makes the exit status 1.");
  line.rest(roots);
  line.require("directory");
  return line.run(argc, argv, [&] { return print_table(roots); });
}
