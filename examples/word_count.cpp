// The commonest words in some files and directories. Each thread counts the files it reads into a map of its own, so
// counting takes no lock, and the maps are merged at the end.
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

#include "command_line.hpp"
#include "console.hpp"
#include "encoding.hpp"
#include "tree_walk.hpp"
#include "word_splitter.hpp"

namespace {

using word_map = std::unordered_map<std::string, std::uint64_t>;

struct totals : example::walk_totals {
  std::uint64_t words = 0;
  std::uint64_t text_files = 0;
  std::uint64_t binary_files = 0;

  totals& operator+=(const totals& other) {
    walk_totals::operator+=(other);
    words += other.words;
    text_files += other.text_files;
    binary_files += other.binary_files;
    return *this;
  }
};

void count_file(example::file_chunks& file, const example::alphabet& letters, word_map& counts, totals& found) {
  std::string_view chunk = file.next();
  if (const auto encoding = example::wide_encoding(chunk)) {
    throw example::bad_content("not counted: " + example::advice_to_convert(*encoding));
  }
  if (chunk.find('\0') != std::string_view::npos) {
    ++found.binary_files;
    return;
  }

  ++found.text_files;
  example::word_splitter splitter(letters, [&](const std::string& word) {
    ++counts[word];
    ++found.words;
  });
  for (; !chunk.empty(); chunk = file.next()) splitter.feed(chunk);
  splitter.finish();
  if (splitter.first_bad_line() != 0) {
    throw example::bad_content("line " + std::to_string(splitter.first_bad_line()) +
                               " is not UTF-8, so some words were counted in pieces; convert the file with iconv");
  }
}

totals count_all(const example::arguments& paths, word_map& merged) {
  const example::alphabet letters;
  example::console console("word_count");
  spdag::per_thread<word_map> maps;
  const auto found = example::walk_trees<totals>(
      paths, console, [&](example::file_chunks& file, totals& part) { count_file(file, letters, maps.local(), part); });
  for (word_map& each : maps) {
    merged.merge(each);  // Leaves behind the words that both have.
    for (const auto& [word, count] : each) merged[word] += count;
  }
  return found;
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

struct request {
  std::size_t top = 20;
  example::arguments paths;
};

request parse(const example::arguments& given) {
  request wanted;
  for (auto each = given.begin(); each != given.end(); ++each) {
    if (*each == "--top") {
      if (++each == given.end()) throw example::bad_argument("--top needs a number");
      wanted.top = example::sole_number<std::size_t>({*each}, "N", 0, 0, 1'000'000'000);
    } else if (example::starts_with(*each, "-")) {
      throw example::bad_argument("unknown option " + example::in_quotes(*each) + "; for a path, put ./ before it");
    } else {
      wanted.paths.push_back(*each);
    }
  }
  if (wanted.paths.empty()) throw example::bad_argument("no path given");
  return wanted;
}

std::string amount(std::uint64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

int program(const example::arguments& given) {
  const request wanted = parse(given);
  word_map counts;
  const totals found = count_all(wanted.paths, counts);
  std::vector<entry> ranking = ranking_of(counts);
  if (wanted.top != 0) ranking.resize(std::min(wanted.top, ranking.size()));
  for (const entry& each : ranking) std::printf("%7" PRIu64 " %s\n", each.count, each.word->c_str());

  std::string summary = amount(found.words, "word") + ", " + std::to_string(counts.size()) + " different, in " +
                        amount(found.text_files, "file");
  if (found.binary_files != 0) summary += "; skipped " + amount(found.binary_files, "binary file");
  std::fflush(stdout);
  std::fprintf(stderr, "%s\n", summary.c_str());
  return found.failures == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, "word_count",
                      "[--top N] PATH...\n"
                      "Prints the N commonest words (default 20; 0 for all) in UTF-8 files and directories, ignoring "
                      "case.\nSkips binary files, which have a NUL in their first 128 KiB, and symbolic links below a "
                      "PATH.\nWhat cannot be read is reported, and makes the exit status 1.",
                      program);
}
