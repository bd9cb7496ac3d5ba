#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "profile/timeline.hpp"
#include "profile/virtual_time.hpp"
#include "support/fixture.hpp"
#include "support/graphviz.hpp"
#include "support/waiting.hpp"

namespace {

using nlohmann::json;
using support::record_exactly;
using support::spend;

SPDAG_SUITE(profile_outputs);

constexpr const char* awkward = "say \"hi\"\\\n\x01 \xff \xc3\xa9";

void phases() {
  {
    const spdag::label name("load");
    spend(6000);
  }
  const spdag::label name("solve");
  spdag::fork_join([] { spend(3000); },
                   [] {
                     const spdag::label inner(awkward);
                     spend(1000);
                   });
  spdag::parallel_for(0, 1000, [](int) { spend(10); });
}

json trace_of(const spdag::profile& found) {
  std::ostringstream text;
  found.write_trace(text << std::hex);
  return json::parse(text.str());
}

/// The names of the events of one phase.
std::multiset<std::string> names_in(const json& trace, const char* phase) {
  std::multiset<std::string> names;
  for (const json& event : trace.at("traceEvents")) {
    if (event.at("ph") == phase) names.insert(event.at("name").get<std::string>());
  }
  return names;
}

SPDAG_TEST(profile_outputs, the_summary_has_the_bounds_and_the_labels_of_the_critical_path) {
  std::ostringstream text;
  text << record_exactly(phases);
  for (const char* expected :
       {"work 20.0 us, span 9.0 us, parallelism 2.2,", "at least    1.4    1.7", "at most     2.0    2.2",
        "6.0 us   66.6%  load\n     3.0 us   33.4%  solve\nWorkers", "sleeping"}) {
    EXPECT_NE(text.str().find(expected), std::string::npos) << expected << " is not in\n" << text.str();
  }
}

SPDAG_TEST(profile_outputs, the_drawing_marks_the_critical_path_and_folds_what_is_large) {
  std::ostringstream dot;
  record_exactly(phases).write_dot(dot);
  const std::optional<std::string> laid_out = support::graphviz(dot.str(), "-Tjson0");
  if (!laid_out) GTEST_SKIP() << "Graphviz is not installed";
  const json boxes = json::parse(*laid_out).at("objects");
  std::map<std::string, std::string> colours;
  for (const json& box : boxes) colours[box.at("label")] = box.at("color");
  EXPECT_EQ(colours["load\\n6.0 us"], "red3");
  EXPECT_EQ(colours["solve\\n3.0 us"], "red3");
  EXPECT_EQ(colours["say \"hi\"\\\\\\n\xef\xbf\xbd \xef\xbf\xbd \xc3\xa9\\n1.0 us"], "gray40");
  EXPECT_LE(boxes.size(), 120U);
  EXPECT_NE(dot.str().find("box3d"), std::string::npos);
}

TEST(traces, show_labels_steals_waits_and_sleep_on_a_track_for_each_worker) {
  spdag::options settings;
  settings.workers = 2;
  settings.spin = {};
  spdag::scheduler pair(settings);
  const auto program = [&] {
    const spdag::label name(awkward);
    support::rendezvous both(2);
    spdag::fork_join([&] { EXPECT_TRUE(both.meet()); }, [&] { EXPECT_TRUE(both.meet()); });
    spdag::promise<void> never;
    never.get_future().wait_for(std::chrono::milliseconds(1));
    EXPECT_TRUE(support::eventually([&] { return pair.stats().sleeps > 0; }));
  };
  const json trace = trace_of(pair.run([&] { return spdag::record(program); }));
  std::set<int> labelled_tracks;
  for (const json& event : trace.at("traceEvents")) {
    if (event.at("name") == "say \"hi\"\\\n\x01 \xef\xbf\xbd \xc3\xa9")
      labelled_tracks.insert(event.at("tid").get<int>());
  }
  EXPECT_EQ(labelled_tracks, (std::set{1, 2}));
  EXPECT_EQ(names_in(trace, "M").count("thread_name"), 2U);
  EXPECT_EQ(names_in(trace, "s").count("steal"), 1U);
  EXPECT_EQ(names_in(trace, "f").count("steal"), 1U);
  EXPECT_EQ(names_in(trace, "b").count("wait"), 1U);
  EXPECT_EQ(names_in(trace, "b"), names_in(trace, "e"));
  EXPECT_GE(names_in(trace, "X").count("search"), 1U);
  EXPECT_EQ(trace.at("otherData").at("dropped_events"), 0);
}

TEST(traces, give_a_stolen_task_its_label_without_a_recording) {
  spdag::scheduler pair(2);
  spdag::detail::timeline events(nullptr);
  pair.run([] {
    const spdag::label outer("outer");
    support::rendezvous both(2);
    const auto inside = [&] {
      const spdag::label inner("inner");
      EXPECT_TRUE(both.meet());
    };
    spdag::fork_join(inside, [&] {
      EXPECT_TRUE(both.meet());
      EXPECT_EQ(spdag::detail::text_of(spdag::detail::observed_thread::current().label), "outer");
    });
  });
  EXPECT_EQ(events.take().steals, 1U);
}

TEST(traces, say_when_their_events_are_capped) {
  const spdag::profile found = spdag::record([] {
    for (std::size_t i = 0; i < spdag::detail::trace::most_events; ++i) const spdag::label name("again");
  });
  std::ostringstream summary, trace;
  summary << found;
  found.write_trace(trace);
  EXPECT_NE(summary.str().find("capped at 262144 events"), std::string::npos);
  EXPECT_NE(trace.str().rfind("events capped"), std::string::npos);
}

}  // namespace
