#include "support/fixture.hpp"

namespace {

SPDAG_SUITE(reference_results);

/// Passes `check` what each construct makes of the result of `f`.
template <class F, class Check>
void check_each_result(spdag::scheduler& pool, const F& f, const Check& check) {
  check(std::get<0>(spdag::fork_join(f, f)));
  check(std::get<2>(spdag::fork_join(f, f, f)));
  check(spdag::finish(f));
  check(spdag::isolate(f));
  check(pool.run(f));
  check(spdag::submit(f).get());
  check(pool.submit([] {}).then(f).get());
}

SPDAG_TEST(reference_results, are_copied_and_leave_the_original_alone) {
  std::string name = "kept";
  check_each_result(
      test.scheduler(), [&]() -> std::string& { return name; },
      [&](const std::string& result) {
        EXPECT_NE(&result, &name);
        EXPECT_EQ(result, "kept");
      });
  EXPECT_EQ(name, "kept");
}

SPDAG_TEST(reference_results, reach_the_original_through_std_ref) {
  std::string name;
  check_each_result(
      test.scheduler(), [&] { return std::ref(name); }, [&](const std::string& result) { EXPECT_EQ(&result, &name); });
}

}  // namespace
