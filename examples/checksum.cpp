// The POSIX checksum of files and pipes. A thread outside the scheduler reads the next chunk, and completes a vertex
// when it has it, while the workers sum the last one. No worker ever waits in a system call.
#include <algorithm>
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

#include "command_line.hpp"
#include "console.hpp"
#include "crc.hpp"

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

example::crc crc_of(const chunk& data) {
  constexpr std::size_t slice = std::size_t{32} << 10;
  return spdag::parallel_reduce(
      0, (data.size + slice - 1) / slice, example::crc(),
      [&](std::size_t i) { return example::crc(&data.bytes[i * slice], std::min(slice, data.size - i * slice)); },
      [](example::crc front, example::crc back) { return front.followed_by(back); });
}

struct stream {
  explicit stream(std::FILE* input) : source(input) {}

  chunk arrived;
  chunk arriving;
  example::crc total;
  reader source;
};

// Replaces `u` with a dag that adds the rest of the stream to its total. Each round reads and sums side by side.
void sum_rest(vertex& u, stream& s) {
  u.chain(
      [&s](vertex& round) {
        round.spawn([&s](vertex& reading) { s.source.read(s.arriving, std::move(reading)); },
                    [&s](vertex&) { s.total = s.total.followed_by(crc_of(s.arrived)); });
      },
      [&s](vertex& next) {
        std::swap(s.arrived, s.arriving);
        if (s.arrived.size > 0) sum_rest(next, s);
      });
}

struct file_closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

example::crc crc_of(const std::string& path) {
  std::unique_ptr<std::FILE, file_closer> file;
  if (path != "-") {
    file.reset(std::fopen(path.c_str(), "rb"));
    if (!file) throw std::system_error(errno, std::generic_category());
  }
  stream s(file ? file.get() : stdin);
  spdag::dag::run([&s](vertex& root) { sum_rest(root, s); });
  return s.total;
}

int program(const example::arguments& given) {
  for (const std::string& path : given) {
    if (path.size() > 1 && path[0] == '-') {
      throw example::bad_argument("unknown option '" + path + "'; for a file of that name, put ./ before it");
    }
  }

  int status = 0;
  for (const std::string& path : given.empty() ? example::arguments{"-"} : given) {
    const std::string name = example::printable(path);
    try {
      const example::crc sum = crc_of(path);
      std::printf("%" PRIu32 " %" PRIu64 " %s\n", sum.checksum(), sum.length(), name.c_str());
    } catch (const std::system_error& error) {
      std::fprintf(stderr, "checksum: '%s': %s\n", name.c_str(), error.code().message().c_str());
      status = 1;
    }
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, "checksum",
                      "[FILE...]\nPrints the checksum and size of each FILE, as cksum does. With no FILE, or for -, "
                      "reads standard input.\nWhat cannot be read is reported, and makes the exit status 1.",
                      program);
}
