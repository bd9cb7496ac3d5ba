// Ray-traces a picture. Sky is cheap and mirrors are dear, so equal shares of pixels would be unequal shares of work;
// the loops balance them with no grain size. Ctrl-C cancels the loops from the signal handler.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <spdag/spdag.hpp>
#include <string>
#include <vector>

#include "support/command_line.hpp"
#include "support/interruption.hpp"
#include "support/progress_line.hpp"
#include "support/ray_tracer.hpp"
#include "support/replacement_file.hpp"

namespace {

std::vector<std::string> render_rows(unsigned width, unsigned height) {
  std::vector<std::string> rows(height);
  std::atomic<unsigned> finished{0};
  const example::progress_line progress([&] { return std::to_string(100 * finished / height) + "% rendered"; });
  spdag::parallel_for(0U, height, [&](unsigned row) {
    rows[row].resize(std::size_t{3} * width);
    // A loop of its own, so that a cancellation need not wait for the end of a wide row.
    spdag::parallel_for(0U, width, [&](unsigned column) {
      const auto pixel = example::pixel_at(column, row, width, height);
      std::copy(pixel.begin(), pixel.end(), &rows[row][std::size_t{3} * column]);
    });
    ++finished;
  });
  return rows;
}

int render(const std::string& path, unsigned width) {
  if (const auto extension = std::filesystem::path(path).extension(); extension != ".ppm" && extension != ".PPM") {
    throw example::bad_argument("the picture is a PPM, so FILE must end in .ppm, unlike " + example::in_quotes(path));
  }
  const unsigned height = width * 9 / 16;

  example::catch_signals();  // First, so that no signal can leave the temporary file behind.
  example::replacement_file output(path);
  spdag::cancellable(example::interruption, [&] {
    const std::vector<std::string> rows = render_rows(width, height);
    output.append("P6\n" + std::to_string(width) + ' ' + std::to_string(height) + "\n255\n");
    for (const std::string& row : rows) output.append(row);
  });
  // This also covers a signal that came too late to make a loop skip anything.
  if (const int number = example::caught_signal) {
    std::fprintf(stderr, "render: interrupted; nothing was written to %s\n", example::in_quotes(path).c_str());
    return 128 + number;
  }
  output.commit();
  std::printf("Wrote %s, %u by %u pixels.\n", example::in_quotes(path).c_str(), width, height);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  std::string path;
  unsigned width = 1280;
  example::command_line line(
      "render",
      "FILE [WIDTH]\nRay-traces a picture WIDTH pixels wide (default 1280) into FILE, whose name ends "
      "in .ppm.\nCtrl-C stops it, and leaves any old FILE as it was.");
  line.operand(example::text(path));
  line.operand(example::number("WIDTH", width, 16, 16384));
  line.require("file");
  return line.run(argc, argv, [&] { return render(path, width); });
}
