// Records a small use of each construct, and writes its dag to NAME.dot in the current directory, for
// docs/guide/choosing.md.
#include <cstdint>
#include <fstream>
#include <optional>
#include <spdag/spdag.hpp>
#include <stdexcept>
#include <string>

namespace {

// The recordings read this in place of the real clock, so the pictures change only when a dag does.
thread_local std::int64_t pretended_nanoseconds = 0;

void step(const std::string& name, std::int64_t milliseconds = 1) {
  const spdag::label label(name);
  pretended_nanoseconds += milliseconds * 1'000'000;
}

void numbered_step(const std::string& name, int number, std::int64_t milliseconds = 1) {
  step(name + ' ' + std::to_string(number), milliseconds);
}

template <class F>
void draw(const std::string& name, const F& body) {
  std::ofstream out(name + ".dot");
  spdag::detail::run_recorded(body, [] { return pretended_nanoseconds; }).write_dot(out);
  if (!out.flush()) throw std::runtime_error("cannot write " + name + ".dot");
}

void draw_forks_and_loops() {
  draw("fork_join",
       [] { spdag::fork_join([] { step("a"); }, [] { spdag::fork_join([] { step("b"); }, [] { step("c", 2); }); }); });
  draw("parallel_for", [] { spdag::parallel_for(0, 4, [](int i) { numbered_step("body", i, i == 2 ? 2 : 1); }); });
  draw("parallel_reduce", [] {
    const auto map = [](int i) {
      numbered_step("map", i, i == 2 ? 2 : 1);
      return i;
    };
    const auto combine = [](int left, int right) {
      step("combine");
      return left + right;
    };
    spdag::parallel_reduce(0, 4, 0, map, combine);
  });
}

void draw_trees() {
  draw("finish", [] {
    spdag::finish([] {
      spdag::async([] {
        step("a");
        spdag::async([] { step("c", 2); });
        spdag::async([] { step("d"); });
      });
      spdag::async([] { step("b"); });
    });
  });
  draw("execute_tasks", [] {
    const auto visit = [](spdag::task_pool<int>& pool, int node) {
      numbered_step("task", node);
      if (node > 2) return;
      pool.enq(2 * node);
      pool.enq(2 * node + 1);
    };
    spdag::execute_tasks(visit, 1);
  });
  draw("vertices", [] {
    using spdag::dag::vertex;
    spdag::dag::run([](vertex& root) {
      root.chain([](vertex& v) { v.spawn([](vertex&) { step("left"); }, [](vertex&) { step("right", 2); }); },
                 [](vertex&) { step("then"); });
    });
  });
}

void draw_other_shapes() {
  draw("pipeline", [] {
    int next = 0;
    const auto source = [&]() -> std::optional<int> {
      if (next == 3) return std::nullopt;
      numbered_step("read", next);
      return next++;
    };
    const auto solve = [](int item) {
      numbered_step("solve", item, item == 1 ? 5 : 3);
      return item;
    };
    spdag::pipeline(4, source, spdag::stage::parallel(solve),
                    spdag::stage::ordered([](int item) { numbered_step("write", item); }));
  });
  draw("futures", [] {
    auto page = spdag::submit([] { step("fetch"); }).then([] { step("parse", 2); });
    auto user = spdag::submit([] { step("log in"); });
    page.get();
    user.get();
    step("reply");
  });
  draw("graph", [] {
    spdag::graph g;
    const auto a = g.add([] { step("a"); }), b = g.add([] { step("b", 2); });
    g.add([] { step("c"); }).succeed(a);
    g.add([] { step("d"); }).succeed(a, b);
    g.run();
  });
  draw("dataflow", [] {
    int x = 0, y = 0;
    spdag::dataflow([&](spdag::task_flow& flow) {
      flow.add(spdag::writes(x), [] { step("writes x"); });
      flow.add(spdag::writes(y), [] { step("writes y", 2); });
      flow.add(spdag::reads(x, y), [] { step("reads x, y"); });
      flow.add(spdag::writes(x), [] { step("writes x again"); });
    });
  });
}

}  // namespace

int main() {
  // With one worker, the boxes are also numbered in the same order every time.
  spdag::scheduler(1).run([] {
    draw_forks_and_loops();
    draw_trees();
    draw_other_shapes();
  });
}
