// Compresses a file with a pipeline: blocks are read in turn, compressed side by side and written in order. Only a few
// are in flight, so memory does not depend on the size of the file.
#include <sys/stat.h>

#include <atomic>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <spdag/spdag.hpp>
#include <string>

#include "support/command_line.hpp"
#include "support/descriptor.hpp"
#include "support/gzip_member.hpp"
#include "support/interruption.hpp"
#include "support/progress_line.hpp"
#include "support/replacement_file.hpp"

namespace {

using example::in_quotes;

struct totals {
  std::atomic<std::uint64_t> read{0};
  std::uint64_t written = 0;
};

void compress_file(const example::descriptor& input, example::replacement_file& output, totals& bytes) {
  const auto read_block = [&]() -> std::optional<std::string> {
    std::string block(std::size_t{1} << 20, '\0');
    block.resize(input.read_into(block).size());
    bytes.read += block.size();
    if (block.empty()) return std::nullopt;
    return block;
  };
  const auto write_member = [&](const std::string& member) {
    output.append(member);
    bytes.written += member.size();
  };
  spdag::pipeline(std::size_t{4} * spdag::worker_count(), read_block, spdag::stage::parallel(example::gzip_member),
                  spdag::stage::ordered(write_member));
  if (bytes.read == 0) write_member(example::gzip_member(""));  // A file with no member is not a gzip file.
}

int convert(const std::string& from, const std::string& to) {
  const example::descriptor input(from, O_RDONLY | O_NONBLOCK);  // Opening a FIFO must not wait for a writer.
  struct stat status{};
  if (fstat(input.get(), &status) != 0) example::throw_errno();
  if (!S_ISREG(status.st_mode)) throw std::runtime_error(in_quotes(from) + " is not a regular file");
  if (std::error_code unknown; std::filesystem::exists(to, unknown))
    throw std::runtime_error(in_quotes(to) + " already exists; remove it, or name another OUTPUT");
  umask(~status.st_mode & 0777);  // The copy is as private as the original.

  example::catch_signals();  // First, so that no signal can leave the temporary file behind.
  example::replacement_file output(to);
  totals bytes;
  spdag::cancellable(example::interruption, [&] {
    const example::progress_line progress(
        [&] { return std::to_string(bytes.read >> 20) + " of " + std::to_string(status.st_size >> 20) + " MiB"; });
    compress_file(input, output, bytes);
  });
  if (const int number = example::caught_signal) {
    std::fprintf(stderr, "parallel_gzip: interrupted; nothing was written to %s\n", in_quotes(to).c_str());
    return 128 + number;
  }
  output.commit();
  std::printf("Wrote %s: %" PRIu64 " bytes from %" PRIu64 ".\n", in_quotes(to).c_str(), bytes.written,
              bytes.read.load());
  return 0;
}

int gzip(const std::string& from, const std::string& to) {
  if (from.empty() || to.empty()) throw example::bad_argument("a file's name is empty");
  try {
    return convert(from, to);
  } catch (const std::system_error& error) {  // The output names itself in its own errors.
    throw std::runtime_error("cannot compress " + in_quotes(from) + ": " + error.code().message());
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::string from;
  std::optional<std::string> to;
  example::command_line line(
      "parallel_gzip",
      "FILE [OUTPUT]\nCompresses FILE into OUTPUT (default FILE.gz), which must not exist yet, and "
      "keeps FILE.\nA failure or Ctrl-C leaves no output.");
  line.operand(example::text(from));
  line.operand(example::text(to));
  line.require("file");
  return line.run(argc, argv, [&] { return gzip(from, to.value_or(from + ".gz")); });
}
