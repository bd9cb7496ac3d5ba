#include <numeric>
#include <set>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/waiting.hpp"

namespace {

SPDAG_SUITE(per_threads);

SPDAG_TEST(per_threads, give_each_worker_and_plain_thread_its_own) {
  struct owner {
    std::thread::id id = std::this_thread::get_id();
    std::mutex immovable{};
    long uses = 0;
    support::counted held{};
  };
  spdag::per_thread<owner> owners;
  EXPECT_TRUE(owners.begin() == owners.end());
  const auto use = [&](int) {
    EXPECT_EQ(owners.local().id, std::this_thread::get_id());
    ++owners.local().uses;
  };
  support::rendezvous all_alive(80);
  std::vector<std::thread> threads(80);
  for (std::thread& each : threads) {
    each = std::thread([&] {
      use(0);
      EXPECT_TRUE(all_alive.meet());
    });
  }
  spdag::parallel_for(0, 5000, use);
  for (std::thread& each : threads) each.join();
  std::set<std::thread::id> ids;
  long uses = 0;
  for (const owner& each : std::as_const(owners)) {
    EXPECT_TRUE(ids.insert(each.id).second);
    uses += each.uses;
  }
  EXPECT_EQ(uses, 5080);
}

SPDAG_TEST(per_threads, try_again_after_their_factory_throws) {
  spdag::per_thread<int> numbers(
      [calls = std::make_unique<int>()] { return ++*calls == 1 ? throw support::failure{2} : *calls; });
  EXPECT_EQ(support::failure_of([&] { numbers.local(); }), 2);
  EXPECT_EQ(numbers.local(), 2);
  EXPECT_EQ(std::distance(numbers.begin(), numbers.end()), 1);
}

}  // namespace
