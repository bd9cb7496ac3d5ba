// On each random program, the checker must report exactly the variables that brute force finds a race on.
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <mutex>
#include <numeric>

#include "check/random_program.hpp"
#include "check/verdict.hpp"

namespace checked {

alignas(8) std::array<std::array<unsigned char, 8>, variables> memory;

namespace {

std::array<std::mutex, mutexes> locks;

// Each variable has a line of its own, since a pair of lines is reported only once.
#define TOUCH                                                                               \
  [](const step& self) {                                                                    \
    void* const place = &memory[self.variable][self.offset];                                \
    long own = 0;                                                                           \
    self.is_write ? std::memset(place, 1, self.size) : std::memcpy(&own, place, self.size); \
    asm volatile("" : : "r"(&own) : "memory");                                              \
  }
// clang-format off
const std::array<void (*)(const step&), variables> touch{
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
    TOUCH,
};
// clang-format on

void perform(const step& self);

void access(const step& self) {
  std::array<std::unique_lock<std::mutex>, mutexes> held;
  for (unsigned i = 0; i < mutexes; ++i) {
    if ((self.locks >> i & 1) != 0) held[i] = std::unique_lock(locks[i]);
  }
  touch[self.variable](self);
}

void perform_in_order(const step& self) {
  for (const step& part : self.parts) perform(part);
}

void perform_graph(const step& self) {
  spdag::graph g;
  std::vector<spdag::graph::node> nodes;
  for (const step& part : self.parts) {
    nodes.push_back(g.add([&] { perform(part); }));
    for (std::size_t i = 0; i + 1 < nodes.size(); ++i) {
      if ((self.links[nodes.size() - 1] >> i & 1) != 0) nodes[i].precede(nodes.back());
    }
  }
  g.run();
}

void perform_dataflow(const step& self) {
  std::array<char, tokens> shared{};
  std::vector<char> own(self.parts.size());
  spdag::dataflow([&](spdag::task_flow& flow) {
    for (std::size_t i = 0; i < self.parts.size(); ++i) {
      const auto token = [&](unsigned bit) -> char& {
        return (self.links[i] >> bit & 1) != 0 ? shared[bit % tokens] : own[i];
      };
      flow.add(spdag::reads(token(0), token(1), token(2)), spdag::writes(token(3), token(4), token(5)),
               [&, i] { perform(self.parts[i]); });
    }
  });
}

void perform_pipeline(const step& self) {
  unsigned next = 0;
  const auto source = [&] {
    if (next == self.parts.size()) return std::optional<unsigned>();
    perform(self.parts[next]);
    return std::optional((next += self.stages) - 2);
  };
  const auto middle = [&](unsigned part) { return perform(self.parts[part]), part + 1; };
  const auto last = [&](unsigned part) { perform(self.parts[part]); };
  const auto run = [&](auto second) {
    (self.ordered_stages & 4) != 0 ? spdag::pipeline(self.max_items, source, second, spdag::stage::ordered(last))
                                   : spdag::pipeline(self.max_items, source, second, spdag::stage::parallel(last));
  };
  (self.ordered_stages & 2) != 0 ? run(spdag::stage::ordered(middle)) : run(spdag::stage::parallel(middle));
}

void perform(const step& self) {
  const std::size_t count = self.parts.size();
  const auto part = [&](std::size_t i) { return perform(self.parts[i]), 0; };
  const auto first = [&](auto&&...) { part(0); };
  const auto second = [&](auto&&...) { part(1); };
  switch (self.is) {
    case shape::access:
      return access(self);
    case shape::sequence:
      return perform_in_order(self);
    case shape::fork_join:
      return void(spdag::fork_join(first, second));
    case shape::finish:
      return spdag::finish([&] { perform_in_order(self); });
    case shape::async:
      return spdag::async([&self] { perform_in_order(self); });
    case shape::loop:
      return spdag::parallel_for(0U, count, part);
    case shape::reduce:
      return void(spdag::parallel_reduce(0U, count, 0, part, std::plus<>()));
    case shape::spawn:
      return spdag::dag::run([&](auto& root) { root.spawn(first, second); });
    case shape::chain:
      return spdag::dag::run([&](auto& root) { root.chain(first, second); });
    case shape::graph:
      return perform_graph(self);
    case shape::dataflow:
      return perform_dataflow(self);
    case shape::pipeline:
      return perform_pipeline(self);
    case shape::pool:
      return spdag::execute_tasks(
          [&](auto& pool, std::size_t own) {
            part(own);
            for (std::size_t i = own + 1; i < count; ++i) self.links[i] == own ? pool.enq(i) : void();
          },
          std::size_t{0});
  }
}

std::set<unsigned> reported_variables(const step& program) {
  std::FILE* const log = std::tmpfile();
  if (fork() == 0) {
    dup2(fileno(log), STDERR_FILENO);
    perform(program);
    _exit(0);
  }
  int status = 0;
  wait(&status);
  require(status == 0);
  require(std::fseek(log, 0, SEEK_SET) == 0);
  std::set<unsigned> found;
  for (std::array<char, 4096> line; std::fgets(line.data(), line.size(), log) != nullptr;) {
    const std::string_view start = "spdag::check: race on ";
    if (std::string_view(line.data()).rfind(start, 0) != 0) continue;
    const std::uintptr_t address = std::strtoull(line.data() + start.size(), nullptr, 16);
    found.insert(static_cast<unsigned>((address - reinterpret_cast<std::uintptr_t>(&memory)) / 8));
  }
  static_cast<void>(std::fclose(log));
  return found;
}

CHECKED_CASE(random_programs, agree_with_brute_force, 66, "all agree") {
  // The first report reads the debugging information, and the children inherit that.
  spdag::fork_join([] { ++value; }, [] { ++value; });
  const char* const asked = std::getenv("SPDAG_TEST_PROGRAMS");
  const auto count = static_cast<unsigned>(asked != nullptr ? std::stoul(asked) : 300);
  std::size_t clean = 0, racy_variables = 0;
  for (unsigned seed = 0; seed < count; ++seed) {
    const step program = generator(seed).program();
    const std::set<unsigned> expected = reference::racy_variables(program), found = reported_variables(program);
    if (found != expected) {
      std::cerr << "seed " << seed << ": " << testing::PrintToString(found) << " for "
                << testing::PrintToString(expected);
      return;
    }
    clean += expected.empty() ? 1U : 0U;
    racy_variables += expected.size();
  }
  std::cout << count << " programs, " << clean << " clean, " << racy_variables << " racy variables\n";
  if (clean > count / 10 && clean < count - count / 10) std::cerr << "all agree\n";
}

}  // namespace
}  // namespace checked
