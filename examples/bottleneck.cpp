// Finds a serial bottleneck with `record`, and removes it. Both versions of the program draw samples, sort them and
// smooth them; the first sorts with std::sort.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <optional>
#include <spdag/spdag.hpp>

#include "support/command_line.hpp"

namespace {

constexpr std::size_t count = 400'000, window = 200;

double sample(std::size_t index) {
  auto x = static_cast<double>(index % 9973) / 9974 + static_cast<double>(index) * 1e-11 + 1e-5;
  for (int step = 0; step < 24; ++step) x = std::abs(std::sin(3 * x));
  return x;
}

/// The widest gap between the means of neighbouring windows of the sorted samples.
double analyse(bool sorts_in_parallel, std::vector<double>& samples) {
  {
    const spdag::label name("sample");
    spdag::parallel_for(0, count / window, [&](std::size_t block) {
      for (std::size_t i = block * window; i < (block + 1) * window; ++i) samples[i] = sample(i);
    });
  }
  {
    const spdag::label name("sort");
    sorts_in_parallel ? spdag::parallel_sort(samples.begin(), samples.end())
                      : std::sort(samples.begin(), samples.end());
  }
  const spdag::label name("smooth");
  const auto gap = [&](std::size_t start) {
    double total = 0;
    for (std::size_t i = start; i < start + window / 2; ++i) total += samples[i + window / 2] - samples[i];
    return 2 * total / window;
  };
  return spdag::parallel_reduce(0, count - window, 0.0, gap, [](double a, double b) { return std::max(a, b); });
}

void save(const std::string& path, const spdag::profile& found, void (spdag::profile::*write)(std::ostream&) const) {
  std::ofstream file(path);
  (found.*write)(file);
  file.close();
  if (!file) throw std::runtime_error("cannot write '" + path + "'");
}

int compare_versions(const std::optional<std::string>& directory) {
  std::vector<double> samples(count);
  for (const std::string version : {"before", "after"}) {
    double gap = 0;
    const spdag::profile found = spdag::record([&] { gap = analyse(version == "after", samples); });
    std::cout << "== " << version << ": the widest gap is " << gap << '\n' << found << '\n';
    if (!directory) continue;
    save(*directory + '/' + version + ".dot", found, &spdag::profile::write_dot);
    save(*directory + '/' + version + ".json", found, &spdag::profile::write_trace);
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  std::optional<std::string> directory;
  example::command_line line(
      "bottleneck",
      "[DIRECTORY]\nProfiles a program before and after a fix, and writes its dags and traces to DIRECTORY.");
  line.operand(example::text(directory));
  return line.run(argc, argv, [&] { return compare_versions(directory); });
}
