// A worker opens and closes its slot twice while two givers try to fill it. What is given arrives, once.
#include "scheduler/handoff.hpp"

#include <array>

#include "expect.hpp"

namespace model {
namespace {

class two_givers : public scenario {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) {
      wait(2);
      wait(4);
    } else if (index <= letters_.size()) {
      give(letters_[index - 1]);
    }
  }

  void verify() override {
    for (const letter& each : letters_)
      require(each.arrivals == (each.key != 0 ? 1U : 0U), "what is given arrives once");
  }

 private:
  struct letter {
    plain<std::uintptr_t> key;  ///< The key that its giver accepted.
    unsigned arrivals = 0;
  };

  void wait(std::uintptr_t key) {
    slot_.open(key);
    if (choose(2) == 0) pause();
    const std::optional<letter*> given = slot_.close();
    reach(given ? "given" : "closed empty");
    if (!given) return;
    require((*given)->key == key, "a gift is meant for this opening");
    ++(*given)->arrivals;
  }

  void give(letter& sent) {
    if (choose(2) == 0) pause();
    std::uintptr_t accepted = 0;
    if (!slot_.try_claim([&](std::uintptr_t key) { return (accepted = key) != 0; })) return;
    if (choose(2) == 0) pause();
    sent.key = accepted;
    slot_.fill(&sent);
  }

  spdag::detail::handoff<letter*> slot_;
  std::array<letter, 2> letters_;
};

TEST(Handoff, EachGiftArrivesOnce) { EXPECT_TRUE(holds<two_givers>(10'000, {"given", "closed empty"})); }

TEST(HandoffMutant, ARelaxedFillRacesWithTheReceiver) {
  EXPECT_TRUE(fails_with<two_givers>(verdict::data_race, {"fill", operation::store}));
}

}  // namespace
}  // namespace model
