#include "driver/summary.hpp"

#include <iomanip>
#include <map>
#include <span>
#include <sstream>

namespace bench {
namespace {

constexpr int label_width = 32, cell_width = 19;

std::vector<double> sorted(const outcome& each, double (*value)(const measurement&)) {
  std::vector<double> values(each.rounds.size());
  std::transform(each.rounds.begin(), each.rounds.end(), values.begin(), value);
  std::sort(values.begin(), values.end());
  return values;
}

std::vector<double> milliseconds(const outcome& each) {
  return sorted(each, [](const measurement& m) { return 1e3 * m.seconds; });
}

double median(const std::vector<double>& values) {
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

bool succeeded(const outcome& each) { return each.rounds.back().result == status::ok; }

std::string cell(const outcome& each) {
  if (!succeeded(each)) return name_of(each.rounds.back().result);
  if (each.rounds.back().span_seconds) {
    const auto parallelism = [](const measurement& m) { return *m.work_seconds / std::max(*m.span_seconds, 1e-9); };
    return "parallelism " + std::to_string(std::lround(median(sorted(each, parallelism))));
  }
  const std::vector<double> times = milliseconds(each);
  const double mib = median(sorted(each, [](const measurement& m) { return static_cast<double>(m.peak_kib) / 1024; }));
  std::ostringstream text;
  text << std::fixed << std::setprecision(median(times) < 10 ? 2 : 1) << median(times) << std::setprecision(0)
       << std::setw(4) << 50 * (times.back() - times.front()) / median(times) << '%' << std::setw(5) << mib << 'M';
  return text.str();
}

std::string label(const trial& planned) {
  const settings& given = planned.given;
  std::string text = std::string(planned.what->workload.name) + ' ' + std::to_string(given.size);
  if (given.cutoff != 0) text += " cutoff " + std::to_string(given.cutoff);
  if (given.work != 0) text += " work " + std::to_string(given.work);
  if (given.threshold != 0) text += " 1/" + std::to_string(given.threshold);
  return text + " x" + std::to_string(given.workers);
}

/// The best rival's time over spdag's.
void print_lead(std::ostream& out, const std::map<std::string, const outcome*>& row) {
  double rival = HUGE_VAL;
  for (const auto& [name, each] : row) {
    if (each->planned.what->runtime.plays == role::rival && succeeded(*each))
      rival = std::min(rival, median(milliseconds(*each)));
  }
  const auto ours = row.find("spdag");
  if (rival == HUGE_VAL || ours == row.end() || !succeeded(*ours->second)) return;
  out << std::fixed << std::setprecision(2) << std::setw(9) << rival / median(milliseconds(*ours->second));
}

void print_study(std::ostream& out, std::span<const outcome> outcomes) {
  std::vector<std::string> columns, labels;
  std::map<std::string, std::map<std::string, const outcome*>> rows;
  bool has_rival = false;
  for (const outcome& each : outcomes) {
    const runtime_info& runtime = each.planned.what->runtime;
    const std::string row = label(each.planned);
    if (std::find(columns.begin(), columns.end(), runtime.name) == columns.end()) columns.push_back(runtime.name);
    if (!rows.contains(row)) labels.push_back(row);
    rows[row][runtime.name] = &each;
    has_rival = has_rival || runtime.plays == role::rival;
  }
  out << '\n' << std::left << std::setw(label_width) << outcomes.front().planned.study << std::right;
  for (const std::string& name : columns) out << std::setw(cell_width) << name;
  out << (has_rival ? "     lead\n" : "\n");
  for (const std::string& row : labels) {
    out << std::left << std::setw(label_width) << row << std::right;
    for (const std::string& name : columns)
      out << std::setw(cell_width) << (rows[row].contains(name) ? cell(*rows[row][name]) : "");
    print_lead(out, rows[row]);
    out << '\n';
  }
}

}  // namespace

void print_summary(std::ostream& out, const std::vector<outcome>& outcomes) {
  out << "Rows: workload, size, x workers. Cells: median ms, half the range, peak memory. Lead: best rival's time over "
         "spdag's.\n";
  for (auto first = outcomes.begin(); first != outcomes.end();) {
    const auto last = std::find_if(first, outcomes.end(),
                                   [&](const outcome& each) { return each.planned.study != first->planned.study; });
    print_study(out, {first, last});
    first = last;
  }
}

}  // namespace bench
