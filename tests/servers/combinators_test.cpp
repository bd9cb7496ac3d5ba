// when_any, the variadic when_all and shared_future, and how jobs show in records and traces.
#include <atomic>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <vector>

#include "profile/virtual_time.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;
using indexed_int = std::pair<std::size_t, int>;

SPDAG_SUITE(combinators);

spdag::future<indexed_int> any_of_two(spdag::future<int> first, spdag::future<int> second) {
  std::vector<spdag::future<int>> both;
  both.push_back(std::move(first));
  both.push_back(std::move(second));
  return spdag::when_any(std::move(both));
}

spdag::future<int> then_shared(const spdag::shared_future<int>& source, std::function<int(int)> next) {
  return source.then(std::move(next));
}

SPDAG_TEST(combinators, when_any_cancels_the_others_and_waits_for_them_to_end) {
  spdag::event has_begun, is_cancelled, may_end;
  spdag::promise<int> quick;
  spdag::future<indexed_int> first = any_of_two(support::submit_int([&] {
                                                  has_begun.set();
                                                  EXPECT_THROW(spdag::sleep_for(1h), spdag::cancelled);
                                                  is_cancelled.set();
                                                  may_end.wait();
                                                  return 1;
                                                }),
                                                quick.get_future());
  has_begun.wait();
  quick.set_value(2);
  is_cancelled.wait();
  EXPECT_FALSE(first.ready());
  may_end.set();
  EXPECT_EQ(first.get(), indexed_int(1, 2));
}

SPDAG_TEST(combinators, when_any_gives_the_first_outcome_of_any_kind) {
  EXPECT_EQ(any_of_two(support::ready_future(5), support::failed_future(1)).get(), indexed_int(0, 5));
  EXPECT_EQ(support::failure_of([] { any_of_two(support::failed_future(1), support::ready_future(5)).get(); }), 1);
  EXPECT_THROW(any_of_two(support::ready_future(5), {}), std::future_error);
  EXPECT_TRUE(support::throws_naming<std::invalid_argument>(
      "when_any", [] { spdag::when_any(std::vector<spdag::future<int>>()); }));

  std::vector<spdag::promise<std::unique_ptr<int>>> sources(3);
  auto first = spdag::when_any(support::futures_of(sources));
  sources[2].set_value(std::make_unique<int>(7));
  const auto [index, value] = first.get();
  EXPECT_EQ(indexed_int(index, *value), indexed_int(2, 7));

  std::vector<spdag::promise<void>> unkept(2);
  spdag::future<std::size_t> none = spdag::when_any(support::futures_of(unkept));
  none.cancel();
  EXPECT_THROW(none.get(), spdag::cancelled);
}

SPDAG_TEST(combinators, when_any_has_one_winner_of_a_close_race) {
  for (int round = 0; round < support::scaled(300); ++round) {
    const auto [index, value] =
        any_of_two(support::submit_int([] { return 0; }), support::submit_int([] { return 1; })).get();
    ASSERT_EQ(static_cast<int>(index), value);
  }
}

SPDAG_TEST(combinators, when_all_gives_a_tuple_or_the_first_failure_in_order) {
  auto [number, nothing, owned] = spdag::when_all(support::ready_future(1), spdag::after(100us),
                                                  spdag::submit([] { return std::make_unique<int>(3); }))
                                      .get();
  static_assert(std::is_same_v<decltype(nothing), std::monostate>);
  EXPECT_EQ(number + *owned, 4);
  EXPECT_EQ(spdag::when_all().get(), std::tuple<>());
  EXPECT_TRUE(spdag::when_all<int>({}).get().empty());

  spdag::promise<int> slow;
  auto both = spdag::when_all(slow.get_future(), support::failed_future(2));
  EXPECT_FALSE(both.ready());
  slow.set_exception(std::make_exception_ptr(support::failure{1}));
  EXPECT_EQ(support::failure_of([&] { both.get(); }), 1);
  EXPECT_THROW(spdag::when_all(support::ready_future(1), spdag::future<int>()), std::future_error);
}

SPDAG_TEST(combinators, a_shared_future_gives_one_value_or_failure_to_all) {
  const auto owned = spdag::submit([] { return std::make_unique<int>(3); }).share();
  static_assert(std::is_same_v<decltype(owned.get()), const std::unique_ptr<int>&>);
  const spdag::shared_future<int> failed = support::failed_future(4).share();
  support::through::finish(20, [&, copy = owned](int) {
    EXPECT_EQ(&copy.get(), &owned.get());
    EXPECT_EQ(support::failure_of([&] { failed.get(); }), 4);
    EXPECT_EQ(support::failure_of([&] { then_shared(failed, nullptr).get(); }), 4);
  });
  const auto add = [more = std::make_unique<int>(1)](const std::unique_ptr<int>& n) { return *n + *more; };
  EXPECT_EQ(owned.then(std::cref(add)).get(), 4);

  spdag::shared_future<void> alarm = spdag::after(100us).share();
  EXPECT_EQ(alarm.then([held = std::make_unique<int>(5)] { return support::ready_future(*held); }).get(), 5);
  EXPECT_TRUE(alarm.ready() && alarm.wait_for(0s));
  alarm.wait_interruptibly();
  alarm = {};
  EXPECT_THROW(alarm.get(), std::future_error);
  EXPECT_THROW(spdag::future<int>().share(), std::future_error);
}

SPDAG_TEST(combinators, cancelling_one_then_of_a_shared_future_spares_the_others) {
  for (unsigned doomed = 0; doomed < 16; ++doomed) {
    spdag::promise<int> source;
    const spdag::shared_future<int> shared = source.get_future().share();
    std::array<spdag::future<int>, 4> next;
    for (spdag::future<int>& each : next) each = then_shared(shared, [](int n) { return n + 1; });
    for (const unsigned i : {1U, 3U, 0U, 2U}) {
      if ((doomed >> i & 1) == 0) continue;
      next.at(i).cancel();
      EXPECT_THROW(std::exchange(next.at(i), support::ready_future(2)).get(), spdag::cancelled);
    }
    source.set_value(1);
    for (spdag::future<int>& each : next) EXPECT_EQ(each.get(), 2);
  }
}

SPDAG_TEST(combinators, thens_may_come_and_go_while_a_shared_future_becomes_ready) {
  for (int round = 0; round < support::scaled(100); ++round) {
    spdag::promise<int> source;
    const spdag::shared_future<int> shared = source.get_future().share();
    std::array<spdag::future<int>, 8> next;
    support::through::fork_join(8, [&](int i) {
      spdag::future<int>& own = next.at(static_cast<std::size_t>(i)) = then_shared(shared, [](int n) { return n; });
      if (i % 2 == 1) own.cancel();
      if (i == round % 8) source.set_value(round);
    });
    for (std::size_t i = 0; i < next.size(); ++i)
      i % 2 == 1 ? next.at(i).wait() : [&] { EXPECT_EQ(next.at(i).get(), round); }();
  }
}

TEST(long_chains, of_shared_futures_and_of_when_any_need_no_recursion) {
  const int length = support::scaled(30'000);
  for (const bool is_cancelled : {false, true}) {
    spdag::promise<int> source;
    spdag::future<int> last = source.get_future();
    std::vector<spdag::promise<int>> rivals(static_cast<std::size_t>(length));
    for (spdag::promise<int>& rival : rivals) {
      last = any_of_two(std::move(last), rival.get_future()).then([](indexed_int won) { return won.second; });
      if (!is_cancelled) last = then_shared(std::move(last).share(), [](int n) { return n + 1; });
    }
    is_cancelled ? rivals.back().set_value(length) : source.set_value(0);
    EXPECT_EQ(last.get(), length);
  }
}

SPDAG_TEST(combinators, are_edges_of_a_record) {
  using support::spend;
  const support::work_and_span found = support::measure([] {
    const spdag::shared_future<int> shared = support::submit_int([] { return spend(1000), 1; }).share();
    auto both = spdag::when_all(then_shared(shared, [](int n) { return spend(200), n; }),
                                then_shared(shared, [](int n) { return spend(30), n; }));
    both.wait_interruptibly();
    spdag::after(100us).get();
    spend(4);
  });
  EXPECT_EQ(found, support::work_and_span(1234, 1204));
}

TEST(traced_jobs, have_the_label_round_their_submit_and_show_how_long_they_queued) {
  constexpr std::chrono::duration<double, std::micro> held = 2ms;
  spdag::scheduler pool(1);
  std::ostringstream text;
  pool.run([&] {
    spdag::record([&] {
      // A plain thread is not being recorded, so its jobs can have their labels only from their submissions.
      spdag::future<int> last;
      support::rendezvous has_begun(2), may_end(2);
      std::thread([&] {
        support::submit_to(pool, [&] { EXPECT_TRUE(has_begun.meet() && may_end.meet()); });
        EXPECT_TRUE(has_begun.meet());
        const spdag::label name("request");
        last = pool.submit(std::function<int()>([] { return 1; }));
        std::this_thread::sleep_for(held);
        may_end.arrive();
      }).join();
      const spdag::label name("reply");
      support::then_int(std::move(last), [](int n) { return n; }).get();
      const spdag::label other("dag");
      spdag::dag::submit([](spdag::dag::vertex&) {}).get();
    }).write_trace(text);
  });
  const nlohmann::json trace = nlohmann::json::parse(text.str());
  std::set<std::string> slices;
  std::map<std::string, double> queued;
  std::string label;
  for (const nlohmann::json& event : trace.at("traceEvents")) {
    if (event.at("ph") == "X") slices.insert(event.at("name").get<std::string>());
    if (event.at("name") != "queue") continue;
    if (event.at("ph") == "b") label = event.at("args").at("label");
    queued[label] += (event.at("ph") == "b" ? -1 : 1) * event.at("ts").get<double>();
  }
  EXPECT_EQ(slices.count("request"), 1U);
  EXPECT_GE(queued["request"], held.count());
  EXPECT_EQ(queued.count("reply") + queued.count("dag"), 2U);
}

}  // namespace
