#include "scheduler/victims.hpp"

#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

void victim_table::rebuild(const topology& machine, const std::vector<int>& cpu_of_slot, std::size_t self) {
  assert(self < cpu_of_slot.size());
  std::vector<unsigned> distances;
  std::vector<unsigned> slots_at_distance;
  distances.reserve(cpu_of_slot.size());
  for (std::size_t slot = 0; slot < cpu_of_slot.size(); ++slot) {
    if (slot == self) continue;
    const unsigned r = machine.distance(cpu_of_slot[self], cpu_of_slot[slot]);
    if (r >= slots_at_distance.size()) slots_at_distance.resize(std::size_t{r} + 1);
    ++slots_at_distance[r];
    distances.push_back(r);
  }

  const auto weight = [&](unsigned r) { return 1 / (static_cast<double>(slots_at_distance[r]) * r * r); };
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
  slots_ = cpu_of_slot.size();
  self_ = self;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
