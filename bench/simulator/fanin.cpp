#include "simulator/fanin.hpp"

#include <deque>
#include <spdag/dag/sp_vertex.hpp>

#include "simulator/machine.hpp"
#include "workload.hpp"

namespace bench {
namespace {

constexpr std::uint64_t ticks_to_steal = 10;

struct simulated_env {
  template <class T>
  using atomic = simulated_atomic<T>;

  std::uint32_t random() const { return static_cast<std::uint32_t>(coins->bits()); }
  unsigned processor() const { return index; }
  static void* allocate(std::size_t size, std::size_t alignment) {
    return ::operator new(size, std::align_val_t{alignment});
  }
  static void deallocate(void* memory, std::size_t alignment) {
    ::operator delete(memory, std::align_val_t{alignment});
  }
  void count_nodes(std::size_t count) const { costs->nodes += count; }
  static void count_arrive() {}

  generator* coins;
  simulated_costs* costs;
  unsigned index;
};

struct subtree {
  spdag::detail::sp_vertex<simulated_env> vertex;
  std::uint32_t leaves;
};

}  // namespace

simulated_costs simulate_fanin(const spdag::detail::incounter_rules& rules, unsigned processors, std::uint32_t leaves,
                               std::uint64_t seed) {
  generator coins(seed);
  simulated_costs costs;
  simulated_env first{&coins, &costs, 0};
  spdag::detail::incounter<simulated_env> counter(rules, first);
  std::vector<std::deque<subtree>> deques(processors);
  deques[0].push_back({spdag::detail::sp_vertex<simulated_env>::source(counter), leaves});
  std::uint32_t begun = 0, begun_when_ready = 0, readied = 0;

  machine simulated;
  simulated.run(processors, [&](unsigned index) {
    simulated_env env{&coins, &costs, index};
    while (begun < leaves) {
      std::deque<subtree>& own = deques[index];
      if (own.empty()) {
        simulated.wait(ticks_to_steal);
        std::deque<subtree>& victim = deques[coins.below(processors)];
        if (victim.empty()) continue;
        own.push_back(victim.front());
        victim.pop_front();
        ++costs.steals;
      }
      subtree work = own.back();
      own.pop_back();
      for (; work.leaves > 1; work.leaves /= 2, ++costs.operations)
        own.push_back({work.vertex.spawn(env), work.leaves - work.leaves / 2});
      ++costs.operations;
      ++begun;
      if (!work.vertex.signal()) continue;
      ++readied;
      begun_when_ready = begun;
    }
  });
  expect_equal(readied, 1U);
  expect_equal(begun_when_ready, leaves);
  costs.steps = simulated.steps;
  costs.stalls = simulated.stalls;
  costs.retry_stalls = simulated.retry_stalls;
  return costs;
}

}  // namespace bench
