#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <variant>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/workloads.hpp"

namespace {

using support::counted;
using support::failure;

SPDAG_SUITE(fork_join);

SPDAG_TEST(fork_join, recursion_needs_no_cut_off) { EXPECT_EQ(support::fib(22), 17'711); }

SPDAG_TEST(fork_join, results_come_in_the_order_of_the_branches) {
  const auto results = spdag::fork_join([] { return support::fib(15); }, [] { return std::string("two"); }, [] {},
                                        [] { return 4.5; }, [] { return support::fib(10); });
  static_assert(std::is_same_v<decltype(results), const std::tuple<long, std::string, std::monostate, double, long>>);
  EXPECT_EQ(results, std::make_tuple(610L, std::string("two"), std::monostate(), 4.5, 55L));
}

SPDAG_TEST(fork_join, void_branches_give_void_and_run_once_each) {
  std::array<int, 3> runs{};
  const auto all = [&] { return spdag::fork_join([&] { ++runs[0]; }, [&] { ++runs[1]; }, [&] { ++runs[2]; }); };
  static_assert(std::is_void_v<decltype(all())>);
  for (int round = 0; round < 1000; ++round) all();
  EXPECT_EQ(runs, (std::array{1000, 1000, 1000}));
}

SPDAG_TEST(fork_join, references_decay_to_copies) {
  std::string text = "kept";
  auto results = spdag::fork_join([&]() -> std::string& { return text; }, [&]() -> const std::string& { return text; });
  static_assert(std::is_same_v<decltype(results), std::tuple<std::string, std::string>>);
  EXPECT_EQ(results, std::make_tuple("kept", "kept"));
  EXPECT_EQ(text, "kept");
}

SPDAG_TEST(fork_join, branches_and_results_may_be_move_only) {
  const auto branch = [](int value) {
    return [owned = std::make_unique<int>(value)]() mutable { return std::move(owned); };
  };
  const auto [a, b] = spdag::fork_join(branch(1), branch(2));
  EXPECT_EQ(*a, 1);
  EXPECT_EQ(*b, 2);
}

SPDAG_TEST(fork_join, a_result_needs_no_default_constructor_or_assignment) {
  struct fixed {
    explicit fixed(int from) : value(from) {}
    const int value;
  };
  const auto [a, b] = spdag::fork_join([] { return fixed(1); }, [] { return fixed(2); });
  EXPECT_EQ(a.value, 1);
  EXPECT_EQ(b.value, 2);
}

SPDAG_TEST(fork_join, a_result_that_is_a_tuple_stays_one) {
  const auto [a, b] = spdag::fork_join([] { return std::make_tuple(1, 2); }, [] { return std::make_tuple(3); });
  EXPECT_EQ(a, std::make_tuple(1, 2));
  EXPECT_EQ(b, std::make_tuple(3));
}

int seven() { return 7; }

SPDAG_TEST(fork_join, takes_functions_and_pointers_to_them) {
  EXPECT_EQ(spdag::fork_join(seven, &seven), std::make_tuple(7, 7));
  EXPECT_EQ(spdag::fork_join(&seven, seven), std::make_tuple(7, 7));
}

SPDAG_TEST(fork_join, does_not_move_from_a_named_branch) {
  auto branch = [text = std::string(100, 'x')] { return text.size(); };
  EXPECT_EQ(spdag::fork_join(branch, branch), std::make_tuple(100U, 100U));
  EXPECT_EQ(branch(), 100U);
}

SPDAG_TEST(fork_join, copies_neither_temporary_branches_nor_results) {
  const long before = counted::copies();
  spdag::fork_join([held = counted()] { return counted(); }, [held = counted()] { return counted(); });
  EXPECT_EQ(counted::copies(), before);
}

SPDAG_TEST(fork_join, a_failure_in_any_position_destroys_the_other_results) {
  for (int failing = 0; failing < 3; ++failing) {
    const auto branch = [failing](int position) {
      return [=] {
        support::fib(12);
        if (position == failing) throw failure{position};
        return counted();
      };
    };
    EXPECT_EQ(support::failure_of([&] { spdag::fork_join(branch(0), branch(1), branch(2)); }), failing);
    EXPECT_EQ(counted::live(), 0);
  }
}

SPDAG_SUITE_AT(stolen_branch, support::plural_worker_counts);

/// The results of `make` in two branches that run on different threads.
template <class Make>
auto from_two_threads(Make make) {
  support::rendezvous both(2);
  const auto branch = [&] {
    EXPECT_TRUE(both.meet());
    return make();
  };
  return spdag::fork_join(branch, branch);
}

SPDAG_TEST(stolen_branch, returns_a_move_only_result) {
  const auto [a, b] = from_two_threads([] { return std::make_unique<counted>(); });
  EXPECT_NE(a, b);
  EXPECT_EQ(counted::live(), 2);
}

SPDAG_TEST(stolen_branch, returns_a_large_over_aligned_result) {
  struct alignas(128) wide {
    wide() { words.fill(9); }
    wide(wide&& other) noexcept : words(other.words) {
      const volatile auto address = reinterpret_cast<std::uintptr_t>(this);
      EXPECT_EQ(address % 128, 0U);
    }
    std::array<int, 2000> words{};
  };
  const auto [a, b] = from_two_threads([] { return wide(); });
  EXPECT_EQ(a.words, wide().words);
  EXPECT_EQ(b.words, wide().words);
}

SPDAG_TEST(stolen_branch, a_result_that_throws_when_moved_fails_the_call) {
  struct brittle {
    brittle() = default;
    brittle(brittle&& /*other*/) noexcept(false) { throw failure{3}; }
    counted held;
  };
  EXPECT_EQ(support::failure_of([] { from_two_threads([] { return brittle(); }); }), 3);
}

}  // namespace
