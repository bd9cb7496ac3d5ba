#include "scheduler/victims.hpp"

#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

void victim_table::rebuild(const topology& machine, const std::vector<int>& cpu_of_seat, std::size_t self) {
  assert(self < cpu_of_seat.size());
  std::vector<unsigned> distances;
  std::vector<unsigned> seats_at_distance;
  distances.reserve(cpu_of_seat.size());
  for (std::size_t seat = 0; seat < cpu_of_seat.size(); ++seat) {
    if (seat == self) continue;
    const unsigned r = machine.distance(cpu_of_seat[self], cpu_of_seat[seat]);
    if (r >= seats_at_distance.size()) seats_at_distance.resize(std::size_t{r} + 1);
    ++seats_at_distance[r];
    distances.push_back(r);
  }

  const auto weight = [&](unsigned r) { return 1 / (static_cast<double>(seats_at_distance[r]) * r * r); };
  double total = 0;
  for (const unsigned r : distances) total += weight(r);

  std::vector<std::uint32_t> cuts;
  cuts.reserve(distances.size());
  double sum = 0;
  for (std::size_t victim = 0; victim + 1 < distances.size(); ++victim) {
    sum += weight(distances[victim]);
    cuts.push_back(static_cast<std::uint32_t>(sum / total * 0x1p32));
  }

  cuts_ = std::move(cuts);
  seats_ = cpu_of_seat.size();
  self_ = self;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
