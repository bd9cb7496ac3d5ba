// The POSIX checksum of files and pipes. A thread outside the scheduler reads the next chunk, and completes a vertex
// when it has it, while the workers sum the last one. No worker ever waits in a system call.
#include <zlib.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <cerrno>
#include <cinttypes>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>
#include <spdag/spdag.hpp>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "support/command_line.hpp"

namespace {

using spdag::dag::vertex;

struct chunk {
  std::vector<unsigned char> bytes = std::vector<unsigned char>(std::size_t{1} << 20);
  std::size_t size = 0;  // Less than all the bytes only at the end of the input.
};

// Reads one chunk at a time, on a thread of its own.
class reader {
 public:
  explicit reader(std::FILE* input) : input_(input) {}

  ~reader() {
    post({});
    thread_.join();
  }

  // Returns at once. The thread signals `done` when it has filled the chunk, or fails it with the reason why not.
  void read(chunk& into, vertex done) { post({&into, std::move(done)}); }

 private:
  struct request {
    chunk* into = nullptr;  // Null asks the thread to end.
    vertex done;
  };

  void post(request next) {
    const std::lock_guard lock(mutex_);
    pending_ = std::move(next);
    posted_.notify_one();
  }

  request take() {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [this] { return pending_.has_value(); });
    return *std::exchange(pending_, std::nullopt);
  }

  void serve() {
    for (request next = take(); next.into != nullptr; next = take()) {
      auto& [bytes, size] = *next.into;
      size = std::feof(input_) != 0 ? 0 : std::fread(bytes.data(), 1, bytes.size(), input_);
      if (std::ferror(input_) != 0) {
        next.done.fail(std::make_exception_ptr(std::system_error(errno, std::generic_category())));
      } else {
        next.done.signal();
      }
    }
  }

  std::FILE* input_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::optional<request> pending_;
  std::thread thread_{[this] { serve(); }};
};

// The CRC of some consecutive bytes. Its bits are in reverse order, which is how zlib joins two of them.
struct crc {
  uLong remainder = 0;
  std::uint64_t length = 0;
};

constexpr std::uint32_t polynomial = 0x04c11db7;

crc crc_of(const unsigned char* bytes, std::size_t size) {
  boost::crc_optimal<32, polynomial, 0, 0, false, true> sum;
  sum.process_bytes(bytes, size);
  return {sum.checksum(), size};
}

// This is associative but does not commute, which is enough for parallel_reduce.
crc join(crc front, crc back) {
  return {crc32_combine(front.remainder, back.remainder, static_cast<z_off_t>(back.length)),
          front.length + back.length};
}

crc crc_of(const chunk& data) {
  constexpr std::size_t slice = std::size_t{32} << 10;
  return spdag::parallel_reduce(
      0, (data.size + slice - 1) / slice, crc(),
      [&](std::size_t i) { return crc_of(&data.bytes[i * slice], std::min(slice, data.size - i * slice)); }, join);
}

// What cksum prints covers the length too, and has its bits in the usual order and inverted.
std::uint32_t checksum_of(crc sum) {
  for (std::uint64_t rest = sum.length; rest != 0; rest >>= 8) {
    const auto byte = static_cast<unsigned char>(rest);
    sum = join(sum, crc_of(&byte, 1));
  }
  return boost::crc_basic<32>(polynomial, static_cast<std::uint32_t>(sum.remainder), ~0U, false, true).checksum();
}

struct stream {
  explicit stream(std::FILE* input) : source(input) {}

  chunk arrived;
  chunk arriving;
  crc total;
  reader source;
};

// Replaces `u` with a dag that adds the rest of the stream to its total. Each round reads and sums side by side.
void sum_rest(vertex& u, stream& s) {
  u.chain(
      [&s](vertex& round) {
        round.spawn([&s](vertex& reading) { s.source.read(s.arriving, std::move(reading)); },
                    [&s](vertex&) { s.total = join(s.total, crc_of(s.arrived)); });
      },
      [&s](vertex& next) {
        std::swap(s.arrived, s.arriving);
        if (s.arrived.size > 0) sum_rest(next, s);
      });
}

struct file_closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

crc crc_of(const std::string& path) {
  std::unique_ptr<std::FILE, file_closer> file;
  if (path != "-") {
    file.reset(std::fopen(path.c_str(), "rb"));
    if (!file) throw std::system_error(errno, std::generic_category());
  }
  stream s(file ? file.get() : stdin);
  spdag::dag::run([&s](vertex& root) { sum_rest(root, s); });
  return s.total;
}

int print_checksums(std::vector<std::string> paths) {
  if (paths.empty()) paths.emplace_back("-");
  int status = 0;
  for (const std::string& path : paths) {
    const std::string name = example::printable(path);
    try {
      const crc sum = crc_of(path);
      std::printf("%" PRIu32 " %" PRIu64 " %s\n", checksum_of(sum), sum.length, name.c_str());
    } catch (const std::system_error& error) {
      std::fprintf(stderr, "checksum: '%s': %s\n", name.c_str(), error.code().message().c_str());
      status = 1;
    }
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> paths;
  example::command_line line(
      "checksum",
      "[FILE...]\nPrints the checksum and size of each FILE, as cksum does. With no FILE, or for -, "
      "reads standard input.\nWhat cannot be read is reported, and makes the exit status 1.");
  line.rest(paths);
  return line.run(argc, argv, [&] { return print_checksums(paths); });
}
