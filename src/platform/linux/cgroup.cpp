#include "platform/cgroup.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <memory>
#include <string_view>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

using quota = std::optional<unsigned>;

enum class version { v1, v2 };

struct mount {
  version hierarchy;
  std::string top_group;  // The group that appears at `directory`.
  std::string directory;
};

struct file_closer {
  void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};

/// Empty if the file cannot be read.
std::string read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, file_closer> file(std::fopen(path.c_str(), "re"));
  if (!file) return {};
  std::string text;
  std::array<char, 1024> block{};
  while (std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
  }
  return std::ferror(file.get()) == 0 ? text : std::string();
}

/// The non-empty pieces of `text` between any of the `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::size_t first = 0; first < text.size();) {
    const std::size_t last = std::min(text.find_first_of(separators, first), text.size());
    if (last > first) pieces.push_back(text.substr(first, last - first));
    first = last + 1;
  }
  return pieces;
}

bool contains(const std::vector<std::string_view>& pieces, std::string_view wanted) {
  return std::find(pieces.begin(), pieces.end(), wanted) != pieces.end();
}

/// Zero unless all of `text` is a positive number.
std::uint64_t parse_positive(std::string_view text, int base = 10) {
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  return error == std::errc() && stop == end ? value : 0;
}

/// mountinfo writes a blank or a backslash in a path as a backslash and three octal digits.
std::string unescape(std::string_view field) {
  std::string path;
  for (std::size_t i = 0; i < field.size(); ++i) {
    const std::uint64_t code = field[i] == '\\' && i + 3 < field.size() ? parse_positive(field.substr(i + 1, 3), 8) : 0;
    path += code != 0 ? static_cast<char>(code) : field[i];
    if (code != 0) i += 3;
  }
  return path;
}

/// Reads a line of mountinfo, "id parent device top directory options [tags...] - type source controllers", if it
/// describes a hierarchy that can limit CPU time.
std::optional<mount> parse_mount(std::string_view line) {
  const std::vector<std::string_view> fields = split(line, " ");
  const auto dash = std::find(fields.begin(), fields.end(), "-");
  if (dash - fields.begin() < 6 || fields.end() - dash < 3) return std::nullopt;
  const bool unified = dash[1] == "cgroup2";
  if (!unified && !(dash[1] == "cgroup" && contains(split(fields.back(), ","), "cpu"))) return std::nullopt;
  return mount{unified ? version::v2 : version::v1, unescape(fields[3]), unescape(fields[4])};
}

/// Finds the process's group among the lines of /proc/self/cgroup, "id:controllers:group".
std::optional<std::string_view> own_group(std::string_view memberships, version hierarchy) {
  for (const std::string_view line : split(memberships, "\n")) {
    const std::size_t first = line.find(':');
    if (first == std::string_view::npos) continue;
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    if (hierarchy == version::v2 ? controllers.empty() : contains(split(controllers, ","), "cpu")) {
      return line.substr(second + 1);
    }
  }
  return std::nullopt;
}

/// The quota set on one group. The kernel writes "max" (version 2) or -1 (version 1) for none.
quota quota_in(const std::string& directory, version hierarchy) {
  const std::string text = hierarchy == version::v2 ? read_file(directory + "/cpu.max")
                                                    : read_file(directory + "/cpu.cfs_quota_us") + ' ' +
                                                          read_file(directory + "/cpu.cfs_period_us");
  const std::vector<std::string_view> fields = split(text, " \n");
  if (fields.size() != 2) return std::nullopt;
  const std::uint64_t time = parse_positive(fields[0]);
  const std::uint64_t period = parse_positive(fields[1]);
  if (time == 0 || period == 0) return std::nullopt;
  return static_cast<unsigned>(std::min<std::uint64_t>((time - 1) / period + 1, std::numeric_limits<unsigned>::max()));
}

quota tighter(quota a, quota b) { return !a || (b && *b < *a) ? b : a; }

/// The tightest quota from the top of `mounted` down to `group`; none if the group lies outside that mount.
quota quota_along(const std::string& root, const mount& mounted, std::string_view group) {
  const std::vector<std::string_view> top = split(mounted.top_group, "/");
  const std::vector<std::string_view> path = split(group, "/");
  auto [unmatched, step] = std::mismatch(top.begin(), top.end(), path.begin(), path.end());
  if (unmatched != top.end() || std::find(step, path.end(), "..") != path.end()) return std::nullopt;

  std::string directory = root + mounted.directory;
  quota tightest = quota_in(directory, mounted.hierarchy);
  for (; step != path.end(); ++step) {
    directory.append("/").append(*step);
    tightest = tighter(tightest, quota_in(directory, mounted.hierarchy));
  }
  return tightest;
}

}  // namespace

std::optional<unsigned> cgroup_cpu_quota(const std::string& root) {
  const std::string memberships = read_file(root + "/proc/self/cgroup");
  const std::string mounts = read_file(root + "/proc/self/mountinfo");
  quota tightest;
  for (const std::string_view line : split(mounts, "\n")) {
    const std::optional<mount> mounted = parse_mount(line);
    if (!mounted) continue;
    if (const auto group = own_group(memberships, mounted->hierarchy)) {
      tightest = tighter(tightest, quota_along(root, *mounted, *group));
    }
  }
  return tightest;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
