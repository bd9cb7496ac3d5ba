// Times spdag::pipeline beside tbb::parallel_pipeline and a serial loop: on empty items, and compressing a file.
#include <malloc.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <cstdio>
#include <optional>
#include <random>
#include <spdag/spdag.hpp>
#include <stdexcept>
#include <string>

#include "race.hpp"
#include "support/gzip_member.hpp"

namespace {

void check(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

/// The same source, parallel stage and ordered stage, run in each of three ways.
class contenders {
 public:
  explicit contenders(unsigned workers) : workers_(workers) {}

  template <class Source, class Middle, class Last>
  static void serial(Source source, Middle middle, Last last) {
    while (auto item = source()) last(middle(std::move(*item)));
  }

  template <class Source, class Middle, class Last>
  void spdag(Source source, Middle middle, Last last) {
    pool_.run(
        [&] { spdag::pipeline(max_items(), source, spdag::stage::parallel(middle), spdag::stage::ordered(last)); });
  }

  template <class Source, class Middle, class Last>
  void tbb(Source source, Middle middle, Last last) {
    using item = typename decltype(source())::value_type;
    const auto first = [&](tbb::flow_control& flow) {
      std::optional<item> next = source();
      if (!next) flow.stop();
      return std::move(next).value_or(item());
    };
    arena_.execute([&] {
      tbb::parallel_pipeline(max_items(), tbb::make_filter<void, item>(tbb::filter_mode::serial_in_order, first) &
                                              tbb::make_filter<item, item>(tbb::filter_mode::parallel, middle) &
                                              tbb::make_filter<item, void>(tbb::filter_mode::serial_in_order, last));
    });
  }

  /// `job` is passed a function that runs its three parts. The times are of serial code, spdag and oneTBB.
  template <class Job>
  std::vector<double> race(Job job, int rounds) {
    return bench::race({[&] { job([](auto... parts) { serial(parts...); }); },
                        [&] { job([this](auto... parts) { this->spdag(parts...); }); },
                        [&] { job([this](auto... parts) { this->tbb(parts...); }); }},
                       rounds);
  }

 private:
  std::size_t max_items() const { return std::size_t{4} * workers_; }

  unsigned workers_;
  spdag::scheduler pool_{workers_};
  tbb::task_arena arena_{static_cast<int>(workers_)};
};

void print_row(const char* work, unsigned workers, const std::vector<double>& times, double scale, const char* unit) {
  std::printf("| %s | %u | %.1f %s | %.1f %s | %.1f %s | %.2f |\n", work, workers, times[0] * scale, unit,
              times[1] * scale, unit, times[2] * scale, unit, times[2] / times[1]);
}

// An item fits in a pointer, so oneTBB does not allocate it. The counters are volatile, so that the serial loop stays.
template <int Steps>
void race_items(const char* name, long count, unsigned workers) {
  const auto job = [count](auto run) {
    alignas(128) volatile long produced = 0;
    alignas(128) volatile long in_order = 0;
    run(
        [&]() -> std::optional<long> {
          const long item = produced;
          if (item == count) return std::nullopt;
          produced = item + 1;
          return item;
        },
        [](long item) {
          auto mixed = static_cast<unsigned long>(item);
          for (int step = 0; step < Steps; ++step) mixed = mixed * mixed + 1;
          asm volatile("" : : "r"(mixed));
          return item + 1;
        },
        [&](long item) { in_order = item == in_order + 1 ? item : -1; });
    check(in_order == count, "items were lost or out of order");
  };
  print_row(name, workers, contenders(workers).race(job, 9), 1e9 / static_cast<double>(count), "ns");
}

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// A temporary file of lines such as a server logs.
class log_file {
 public:
  explicit log_file(std::size_t mebibytes) {
    check(file_ != nullptr, "cannot make a temporary file");
    std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): each run compresses the same text.
    for (long written = 0; written < static_cast<long>(mebibytes * mebibyte);) {
      const unsigned long bits = random();
      const int length = std::fprintf(file_.get(), "10.0.0.%lu - - \"GET /items/%lu HTTP/1.1\" 200 \"curl/7.88.1\"\n",
                                      bits % 16, bits / 16 % 1000);
      check(length > 0, "cannot write a temporary file");
      written += length;
    }
  }

  /// Compresses the first `mebibytes` as examples/parallel_gzip.cpp does, and returns a checksum of the output.
  template <class Run, class EachBlock>
  uLong compress(Run run, std::size_t mebibytes, EachBlock each_block) const {
    check(std::fseek(file_.get(), 0, SEEK_SET) == 0, "cannot rewind a temporary file");
    uLong sum = 0;
    run(
        [&]() -> std::optional<std::string> {
          if (mebibytes-- == 0) return std::nullopt;
          std::string block(mebibyte, '\0');
          check(std::fread(block.data(), 1, mebibyte, file_.get()) == mebibyte, "cannot read a temporary file");
          return block;
        },
        [](const std::string& block) { return example::gzip_member(block); },
        [&](const std::string& member) {
          sum = crc32_z(sum, reinterpret_cast<const Bytef*>(member.data()), member.size());
          each_block();
        });
    return sum;
  }

 private:
  struct closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, closer> file_{std::tmpfile()};
};

void race_gzip(const log_file& input, std::size_t mebibytes, unsigned workers) {
  std::optional<uLong> expected;
  const auto job = [&](auto run) {
    const uLong sum = input.compress(run, mebibytes, [] {});
    check(sum == expected.value_or(sum), "the output differs from that of serial code");
    expected = sum;
  };
  print_row("Gzip, for each MiB", workers, contenders(workers).race(job, 3), 1e3 / static_cast<double>(mebibytes),
            "ms");
}

/// The most that malloc has handed out at the end of any block, in MiB.
double heap_for_gzip(const log_file& input, std::size_t mebibytes) {
  contenders two(2);
  std::size_t most = 0;
  input.compress([&](auto... parts) { two.spdag(parts...); }, mebibytes,
                 [&] {
                   const struct mallinfo2 heap = mallinfo2();
                   most = std::max(most, heap.uordblks + heap.hblkhd);
                 });
  return static_cast<double>(most) / mebibyte;
}

}  // namespace

int main() try {
  std::puts("| Work | Workers | Serial | spdag | oneTBB | oneTBB ÷ spdag |\n|---|---|---|---|---|---|");
  for (const unsigned workers : {1U, 2U}) race_items<0>("An empty item", 200'000, workers);
  race_items<300>("An item of 300 multiplications", 40'000, 2);
  race_items<1000>("An item of 1,000", 15'000, 2);
  race_items<3000>("An item of 3,000", 5000, 2);
  race_items<30'000>("An item of 30,000", 500, 2);
  constexpr std::size_t small = 16, large = 96;
  const log_file input(large);
  race_gzip(input, small, 1);
  race_gzip(input, 2 * small, 2);
  std::puts("\n| Gzip on 2 workers | Peak heap |\n|---|---|");
  for (const std::size_t size : {small, large})
    std::printf("| %zu MiB | %.1f MiB |\n", size, heap_for_gzip(input, size));
} catch (const std::exception& error) {
  std::fprintf(stderr, "pipeline: %s\n", error.what());
  return 1;
}
