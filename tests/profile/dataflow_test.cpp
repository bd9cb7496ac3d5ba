// A recording sees every edge of a dataflow, whether or not its source had ended when its target was added.
#include <array>
#include <random>
#include <sstream>

#include "profile/virtual_time.hpp"
#include "support/fixture.hpp"
#include "support/graphviz.hpp"

namespace {

SPDAG_SUITE(recorded_dataflow);

SPDAG_TEST(recorded_dataflow, has_the_span_of_the_longest_chain_of_conflicts) {
  struct object {
    std::int64_t written = 0, read = 0;
  };
  std::array<object, 30> objects;
  std::int64_t work = 0, span = 0, now = 0;
  const auto body = [&](spdag::task_flow& flow) {
    std::mt19937 random(test.workers());
    for (int i = 0; i < 2500; ++i) {
      object &a = objects[random() % 30], &b = objects[random() % 30], &c = objects[random() % 30];
      const auto cost = static_cast<std::int64_t>(1 + random() % 100), pause = i % 500 == 499 ? 9000L : 0L;
      support::spend(pause);
      now += pause;
      const std::int64_t end = std::max({now, a.written, b.written, c.written, c.read}) + cost;
      a.read = std::max(a.read, end);
      b.read = std::max(b.read, end);
      c.written = end;
      work += pause + cost;
      span = std::max(span, end);
      flow.add(spdag::reads(a, b), spdag::writes(c), [cost] { support::spend(cost); });
    }
  };
  const support::work_and_span found = support::measure([&] { spdag::dataflow(body); });
  EXPECT_EQ(found, support::work_and_span(work, span));
}

SPDAG_TEST(recorded_dataflow, is_drawn_by_name_with_its_edges) {
  int value = 0;
  const spdag::profile found = support::record_exactly([&] {
    spdag::dataflow([&](spdag::task_flow& flow) {
      flow.add("fill", spdag::writes(value), [] { support::spend(1000); });
      flow.add("short", spdag::reads(value), [] { support::spend(2000); });
      flow.add(std::string("long"), spdag::reads(value), [] { support::spend(9000); });
      flow.add("clear", spdag::writes(value), [] { support::spend(1000); });
    });
  });
  std::ostringstream dot, trace;
  found.write_dot(dot);
  found.write_trace(trace);
  EXPECT_NE(trace.str().find("\"long\""), std::string::npos);
  const std::string text = dot.str();
  const auto node = [&](const std::string& name) {
    const std::size_t line = text.rfind('\n', text.find('"' + name)) + 3;
    return text.substr(line, text.find(' ', line) - line);
  };
  const auto edge = [&](const std::string& from, const std::string& to) {
    const std::size_t at = text.find(' ' + node(from) + " -> " + node(to));
    return at == std::string::npos ? "" : text.substr(at, text.find('\n', at) - at);
  };
  const auto is_critical = [&](const std::string& line) { return line.find("color") != std::string::npos; };
  EXPECT_TRUE(is_critical(edge("fill", "long")) && is_critical(edge("long", "clear"))) << text;
  for (const std::string& line : {edge("fill", "short"), edge("short", "clear")})
    EXPECT_TRUE(!line.empty() && !is_critical(line)) << text;
  EXPECT_EQ(edge("short", "long"), "") << text;
  support::graphviz(text, "-Tplain");
}

}  // namespace
