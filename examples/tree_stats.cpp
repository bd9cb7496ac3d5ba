// Counts the regular files under some directories, and their lines and bytes, as find and wc would. The parallel part
// is in tree_walk.hpp.
#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "command_line.hpp"
#include "console.hpp"
#include "descriptor.hpp"
#include "tree_walk.hpp"

namespace {

struct counts : example::walk_totals {
  std::uint64_t lines = 0;
  std::uint64_t bytes = 0;

  counts& operator+=(const counts& other) {
    walk_totals::operator+=(other);
    lines += other.lines;
    bytes += other.bytes;
    return *this;
  }
};

void count_file(example::file_chunks& file, counts& found) {
  for (std::string_view chunk = file.next(); !chunk.empty(); chunk = file.next()) {
    found.bytes += chunk.size();
    found.lines += static_cast<std::uint64_t>(std::count(chunk.begin(), chunk.end(), '\n'));
  }
}

counts count_tree(const std::string& root) {
  example::console console("tree_stats");
  counts nothing;
  try {
    const unsigned type = example::type_of(AT_FDCWD, root.c_str());
    if (type == DT_LNK) console.complain(root, "a symbolic link; end it with a slash to count the directory it names");
    if (type != DT_DIR && type != DT_REG) return nothing;
  } catch (const std::system_error& error) {
    console.complain(root, error.code().message());
    ++nothing.failures;
    return nothing;
  }
  return example::walk_trees<counts>({root}, console, count_file);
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
