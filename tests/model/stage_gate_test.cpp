// A pipeline's gate: every item passes once and alone, in order if the gate is ordered, and sees what the last one did.
#include "constructs/stage_gate.hpp"

#include <array>

#include "expect.hpp"

namespace model {
namespace {

using spdag::detail::ticket;

/// Each thread brings two items, and also runs the stage for any item that it hands the gate to.
template <bool IsOrdered>
class items_at_a_gate : public scenario {
 public:
  void run_thread(unsigned index) override {
    for (unsigned number = index; number < items_.size(); number += max_threads) {
      items_[number].number = number;
      values_[number] = true;
      if (!gate_.enter(items_[number], IsOrdered)) continue;
      if (number > 0) reach("a later item enters at once");
      for (ticket* inside = &items_[number]; inside != nullptr; inside = gate_.leave(*inside, IsOrdered)) {
        if (inside != &items_[number]) reach("an item is handed the gate");
        require(values_[inside->number], "an item passes once, with its value");
        require(!IsOrdered || inside->number == passed_, "items pass in order");
        values_[inside->number] = false;
        passed_ = passed_ + 1;
      }
    }
  }

  void verify() override { require(passed_ == items_.size(), "no item is left waiting"); }

 private:
  std::array<ticket, std::size_t{2} * max_threads> items_;
  std::array<plain<bool>, std::size_t{2} * max_threads> values_;
  plain<unsigned> passed_;
  spdag::detail::stage_gate gate_;
};

TEST(StageGate, EachItemPassesOnceAndAlone) {
  EXPECT_TRUE(holds<items_at_a_gate<true>>(10'000, {"a later item enters at once", "an item is handed the gate"}));
  EXPECT_TRUE(holds<items_at_a_gate<false>>(3000, {"a later item enters at once", "an item is handed the gate"}));
}

TEST(StageGateMutant, ARelaxedCountRacesOnTheStage) {
  EXPECT_TRUE(fails_with<items_at_a_gate<true>>(verdict::data_race, {"leave", operation::store}));
}

}  // namespace
}  // namespace model
