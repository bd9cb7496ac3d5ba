// The commonest words in some files and directories. It shows per_thread: each thread counts the files it reads into a
// map of its own, so counting takes no lock, and the maps are merged at the end. execute_tasks walks the directories,
// as in tree_stats.cpp, and parallel_sort ranks the words.
#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <spdag/spdag.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "support/command_line.hpp"
#include "support/file_tree.hpp"
#include "support/words.hpp"

namespace {

using example::tree_part;
using word_map = std::unordered_map<std::string, std::uint64_t>;

struct tally {
  word_map counts;
  std::uint64_t words = 0;
  std::uint64_t text_files = 0;
  std::uint64_t binary_files = 0;

  void absorb(tally& other) {
    counts.merge(other.counts);  // Leaves behind the words that both have.
    for (const auto& [word, count] : other.counts) counts[word] += count;
    words += other.words;
    text_files += other.text_files;
    binary_files += other.binary_files;
  }
};

// What one thread keeps from file to file.
struct counter {
  tally found;
  std::string buffer;
  example::word_splitter splitter;

  /// Returns false for a binary file.
  bool count(example::file_chunks& file, const std::string& encoding) {
    const std::string_view head = file.next();
    example::decoder decoder(head, encoding);
    const icu::UnicodeString start = decoder.decode(head);
    if (start.indexOf(u'\0') >= 0) {
      ++found.binary_files;
      return false;
    }
    ++found.text_files;
    const auto add = [this](const std::string& word) {
      ++found.counts[word];
      ++found.words;
    };
    splitter.restart();
    splitter.feed(start, add);
    for (std::string_view chunk = file.next(); !chunk.empty(); chunk = file.next())
      splitter.feed(decoder.decode(chunk), add);
    splitter.finish(add);
    decoder.finish();
    return true;
  }
};

/// Returns false if anything could not be read.
bool count_all(const std::vector<std::string>& paths, const std::string& encoding, tally& total) {
  example::file_tree tree("word_count");
  spdag::per_thread<counter> counters;
  const auto count_part = [&](spdag::task_pool<tree_part>& pool, const tree_part& part) {
    counter& own = counters.local();
    const auto count_file = [&](example::file_chunks& file) {
      const bool is_text = own.count(file, encoding);
      if (!is_text && part.directory.empty())
        tree.remark(part.names[0], "skipped, since it has a NUL; if it is text, give --encoding, such as UTF-16LE");
    };
    tree.visit(part, own.buffer, [&](tree_part inner) { pool.enq(std::move(inner)); }, count_file);
  };
  const std::size_t workers = std::min<std::size_t>(spdag::worker_count(), example::file_tree::most_visitors());
  spdag::execute_tasks(workers, count_part, tree_part{paths});
  for (counter& each : counters) total.absorb(each.found);
  return !tree.has_failed();
}

struct entry {
  std::uint64_t count;
  const std::string* word;
};

std::vector<entry> ranking_of(const word_map& counts) {
  std::vector<entry> ranking;
  ranking.reserve(counts.size());
  for (const auto& [word, count] : counts) ranking.push_back({count, &word});
  spdag::parallel_sort(ranking.begin(), ranking.end(), [](const entry& a, const entry& b) {
    return a.count != b.count ? a.count > b.count : *a.word < *b.word;
  });
  return ranking;
}

std::string amount(std::uint64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

int print_ranking(const std::vector<std::string>& paths, const std::string& encoding, std::size_t top) {
  if (!example::is_encoding(encoding)) throw example::bad_argument("unknown encoding " + example::in_quotes(encoding));
  tally found;
  const bool read_all = count_all(paths, encoding, found);
  std::vector<entry> ranking = ranking_of(found.counts);
  if (top != 0) ranking.resize(std::min(top, ranking.size()));
  for (const entry& each : ranking) std::printf("%7" PRIu64 " %s\n", each.count, each.word->c_str());

  std::string summary = amount(found.words, "word") + ", " + std::to_string(found.counts.size()) + " different, in " +
                        amount(found.text_files, "file");
  if (found.binary_files != 0) summary += "; skipped " + amount(found.binary_files, "binary file");
  std::fflush(stdout);
  std::fprintf(stderr, "%s\n", summary.c_str());
  return read_all ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  std::size_t top = 20;
  std::string encoding = "UTF-8";
  std::vector<std::string> paths;
  example::command_line line(
      "word_count",
      "[--top N] [--encoding NAME] PATH...\n"
      "Prints the N commonest words (default 20; 0 for all) in files and directories, ignoring case.\n"
      "A file with no byte order mark is read as NAME, such as windows-1252 (default UTF-8).\n"
      "Skips binary files, which have a NUL in their first 128 KiB, and symbolic links below a PATH.\n"
      "What cannot be read is reported, and makes the exit status 1.");
  line.option("top", example::number("N", top, 0, 1'000'000'000));
  line.option("encoding", example::text(encoding));
  line.rest(paths);
  line.require("path");
  return line.run(argc, argv, [&] { return print_ranking(paths, encoding, top); });
}
