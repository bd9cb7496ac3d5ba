// dataflow: its memory, the cost of a task beside OpenMP's depend, and a tiled Cholesky factorisation beside OpenMP,
// Taskflow and oneTBB's flow graph. OpenMP is the compiler's own, so build this with GCC and with Clang to meet both.
#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <memory>
#include <numeric>
#include <optional>
#include <spdag/dataflow.hpp>
#include <spdag/future.hpp>
#include <spdag/scheduler.hpp>
#include <string>
#include <thread>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef BENCH_HAS_TASKFLOW
#include <taskflow/taskflow.hpp>
#endif

#include "race.hpp"
#include "support/tiled_matrix.hpp"

namespace {

using example::tile;
using example::tiled_matrix;

void check(bool holds) {
  if (holds) return;
  static_cast<void>(std::fputs("dataflow: a result is wrong\n", stderr));
  std::abort();
}

// A *program* is a callable that passes each of its steps, in serial order, to the callable that it is given. A step
// reads *a and *b, writes *out, and does its work when it is called.

template <class Program>
void run_serially(const Program& program) {
  program([](const auto& step) { step(); });
}

// A submitted job has exactly as many threads as the scheduler has workers.
template <class Program>
void run_on_spdag(spdag::scheduler& scheduler, const Program& program) {
  const auto body = [&](spdag::task_flow& flow) {
    program([&](const auto& step) { flow.add(spdag::reads(*step.a, *step.b), spdag::writes(*step.out), step); });
  };
  scheduler.submit([&] { spdag::dataflow(body); }).get();
}

#ifdef _OPENMP
template <class Step>
void add_openmp_task(Step step) {
#pragma omp task firstprivate(step) depend(in : step.a[0], step.b[0]) depend(inout : step.out[0])
  step();
}

/// Waits for all the tasks after each `window` of them.
template <class Program>
void run_on_openmp(unsigned workers, std::size_t window, const Program& program) {
  const auto threads = static_cast<int>(workers);
  std::size_t pending = 0;
#pragma omp parallel num_threads(threads)
#pragma omp single
  program([&](const auto& step) {
    add_openmp_task(step);
    if (++pending < window) return;
    pending = 0;
#pragma omp taskwait
  });
}
#endif

using runner_list = std::vector<std::function<void()>>;

/// Appends a runner for each of OpenMP's forms, or none if there is no OpenMP. A window makes libgomp faster, and on
/// one thread it needs one: without, a task takes it about 100 microseconds.
template <class Program>
void add_openmp_forms([[maybe_unused]] runner_list& runners, [[maybe_unused]] unsigned workers,
                      [[maybe_unused]] const Program& program) {
#ifdef _OPENMP
  std::vector<std::size_t> windows{32, 512};
#ifdef KMP_VERSION_MAJOR
  windows.push_back(SIZE_MAX);
#else
  if (workers > 1) windows.push_back(SIZE_MAX);
#endif
  for (const std::size_t window : windows)
    runners.emplace_back([&program, workers, window] { run_on_openmp(workers, window, program); });
#endif
}

/// The least of the times from position `first` on, or 0 if there is none.
double best_from(const std::vector<double>& seconds, std::ptrdiff_t first) {
  const auto best = std::min_element(seconds.begin() + first, seconds.end());
  return best != seconds.end() ? *best : 0;
}

/// Keeps the idle threads of one runtime from spinning while the next is timed.
void let_threads_sleep() {
#ifdef _OPENMP
  omp_pause_resource_all(omp_pause_soft);
#endif
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

/// As bench::race, but `reset` before each run and `is_right` after it are not timed. An empty runner gets the time 0.
std::vector<double> checked_race(const runner_list& runners, const std::function<void()>& reset,
                                 const std::function<bool()>& is_right) {
  constexpr int rounds = 5;
  std::vector<std::vector<double>> times(runners.size());
  for (int round = 0; round <= rounds; ++round) {
    for (std::size_t runner = 0; runner < runners.size(); ++runner) {
      if (!runners[runner]) continue;
      reset();
      const auto began = std::chrono::steady_clock::now();
      runners[runner]();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
      if (round > 0) times[runner].push_back(taken.count());
      check(is_right());
      let_threads_sleep();
    }
  }
  std::vector<double> medians(times.size());
  std::transform(times.begin(), times.end(), medians.begin(),
                 [](const auto& own) { return own.empty() ? 0 : bench::percentile(own, 0.5); });
  return medians;
}

void print_cell(double value) {
  value > 0 ? std::printf(value < 1 ? " %.2f |" : " %.1f |", value) : std::printf(" absent |");
}

using cells = std::vector<std::uint64_t>;

/// Almost no work, but the result depends on the order of any two steps that conflict.
struct mix {
  void operator()() const { *out = *out * 3 + (*a ^ (*b >> 1)) + 1; }

  const std::uint64_t *a, *b;
  std::uint64_t* out;
};

enum class pattern : unsigned char { random, chain, independent };

struct mixing {
  static constexpr std::size_t few = 256;

  cells first_state() const {
    cells made(shape == pattern::independent ? 3 * tasks : few);
    for (std::size_t i = 0; i < made.size(); ++i) made[i] = i;
    return made;
  }

  template <class Add>
  void operator()(Add add) const {
    std::uint64_t seed = 1;
    for (std::size_t task = 0; task < tasks; ++task) {
      std::array<std::size_t, 3> at{0, 1, 2};
      if (shape == pattern::independent) at = {3 * task, 3 * task + 1, 3 * task + 2};
      if (shape == pattern::random) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        at = {(seed >> 56) % few, (seed >> 48) % few, (seed >> 40) % few};
      }
      add(mix{&state[at[0]], &state[at[1]], &state[at[2]]});
    }
  }

  pattern shape;
  std::size_t tasks;
  cells& state;
};

void compare_tasks(const char* name, pattern shape) {
  constexpr std::size_t tasks = 30'000;
  cells state;
  const mixing program{shape, tasks, state};
  const cells first = state = program.first_state();
  run_serially(program);
  const cells wanted = state;
  for (const unsigned workers : {1U, 2U}) {
    spdag::scheduler scheduler(workers);
    runner_list runners(2);
    runners[0] = [&] { run_serially(program); };
    runners[1] = [&] { run_on_spdag(scheduler, program); };
    add_openmp_forms(runners, workers, program);
    const std::vector<double> seconds = checked_race(runners, [&] { state = first; }, [&] { return state == wanted; });
    std::printf("| %s | %u |", name, workers);
    const double openmp = best_from(seconds, 2);
    for (const double each : {seconds[0], seconds[1], openmp}) print_cell(each * 1e9 / tasks);
    print_cell(openmp / seconds[1]);
    std::puts("");
  }
}

/// A kernel that reads fewer than two other tiles names its own in their place.
struct cholesky_step {
  void operator()() const {
    if (a == out) return potrf(*out);
    if (b == out) return solves ? trsm(*a, *out) : syrk(*a, *out);
    gemm(*a, *b, *out);
  }

  const tile *a, *b;
  tile* out;
  bool solves = false;
};

struct cholesky {
  template <class Add>
  void operator()(Add add) const {
    for (std::size_t k = 0; k < m.tiles(); ++k) {
      add(cholesky_step{&m(k, k), &m(k, k), &m(k, k)});
      for (std::size_t i = k + 1; i < m.tiles(); ++i) add(cholesky_step{&m(k, k), &m(i, k), &m(i, k), true});
      for (std::size_t i = k + 1; i < m.tiles(); ++i) {
        add(cholesky_step{&m(i, k), &m(i, i), &m(i, i)});
        for (std::size_t j = k + 1; j < i; ++j) add(cholesky_step{&m(i, k), &m(j, k), &m(i, j)});
      }
    }
  }

  /// For the rivals that need explicit edges. `make(step, first, last)` returns a node that follows those in the range.
  /// No tile is written after another step has read it, so a step need only follow the last writers of its tiles.
  template <class Node, class Make>
  void build_graph(Make make) const {
    std::vector<std::optional<Node>> writers(m.tiles() * (m.tiles() + 1) / 2);
    const auto writer_of = [&](const tile* used) -> auto& {
      return writers[static_cast<std::size_t>(used - &m(0, 0))];
    };
    (*this)([&](const cholesky_step& step) {
      std::array<Node, 3> before{};
      std::size_t count = 0;
      std::optional<Node>& own = writer_of(step.out);
      if (own) before[count++] = std::move(*own);
      for (const tile* read : {step.a, step.b}) {
        if (const std::optional<Node>& writer = writer_of(read); read != step.out && writer) before[count++] = *writer;
      }
      own = make(step, before.data(), before.data() + count);
    });
  }

  tiled_matrix& m;
};

void run_on_flow_graph(const cholesky& program) {
  using message = tbb::flow::continue_msg;
  using node = tbb::flow::continue_node<message>;
  tbb::flow::graph graph;
  std::deque<node> nodes;
  program.build_graph<node*>([&](const cholesky_step& step, node** first, node** last) {
    node& made = nodes.emplace_back(graph, [step](const message&) { step(); });
    std::for_each(first, last, [&](node* before) { tbb::flow::make_edge(*before, made); });
    return &made;
  });
  nodes.front().try_put({});
  graph.wait_for_all();
}

#ifdef BENCH_HAS_TASKFLOW
void run_on_static_taskflow(tf::Executor& executor, const cholesky& program) {
  tf::Taskflow graph;
  program.build_graph<tf::Task>([&](const cholesky_step& step, tf::Task* first, tf::Task* last) {
    tf::Task made = graph.emplace(step);
    std::for_each(first, last, [&](tf::Task& before) { before.precede(made); });
    return made;
  });
  executor.run(graph).wait();
}

// A worker adds the tasks, since the calling thread would be one more than the others have.
void run_on_dependent_async(tf::Executor& executor, const cholesky& program) {
  executor.silent_async([&] {
    program.build_graph<tf::AsyncTask>([&](const cholesky_step& step, tf::AsyncTask* first, tf::AsyncTask* last) {
      return executor.silent_dependent_async(step, first, last);
    });
  });
  executor.wait_for_all();
}
#endif

bool are_equal(const tiled_matrix& left, const tiled_matrix& right) {
  for (std::size_t i = 0; i < left.tiles(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      if (left(i, j).values != right(i, j).values) return false;
    }
  }
  return true;
}

void compare_cholesky(std::size_t order, std::size_t side) {
  const tiled_matrix first(order / side, side);
  tiled_matrix matrix = first;
  const cholesky program{matrix};
  run_serially(program);
  check(matrix.residual() < 1e-12);
  const tiled_matrix wanted = matrix;
  for (const unsigned workers : {1U, 2U}) {
    spdag::scheduler scheduler(workers);
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, workers);
    tbb::task_arena arena(static_cast<int>(workers));
    runner_list runners(5);
    runners[0] = [&] { run_serially(program); };
    runners[1] = [&] { run_on_spdag(scheduler, program); };
#ifdef BENCH_HAS_TASKFLOW
    tf::Executor executor(workers);
    runners[2] = [&] { run_on_static_taskflow(executor, program); };
    runners[3] = [&] { run_on_dependent_async(executor, program); };
#endif
    runners[4] = [&] { arena.execute([&] { run_on_flow_graph(program); }); };
    add_openmp_forms(runners, workers, program);
    const std::vector<double> seconds =
        checked_race(runners, [&] { matrix = first; }, [&] { return are_equal(matrix, wanted); });
    std::printf("| Order %zu, tiles of %zu | %u |", order, side, workers);
    for (const double each : {seconds[0], seconds[1], best_from(seconds, 5), seconds[2], seconds[3], seconds[4]})
      print_cell(each * 1e3);
    std::puts("");
  }
}

double peak_mebibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes / 1024;
}

// The peak is that of the whole process so far, so this has to come before the other measurements.
void measure_memory() {
  constexpr std::size_t tasks = 10'000'000;
  spdag::scheduler scheduler(2);
  const auto report = [](const char* name) { std::printf("| %s | %.1f |\n", name, peak_mebibytes()); };
  report("Before any task");

  cells state;
  const mixing program{pattern::random, tasks, state};
  state = program.first_state();
  run_serially(program);
  const cells wanted = std::exchange(state, program.first_state());
  run_on_spdag(scheduler, program);
  check(state == wanted);
  report("Ten million tasks on 256 objects");

  // Only the addresses of these bytes are used, so they never become resident themselves.
  const std::unique_ptr<std::array<char, tasks>> objects(new std::array<char, tasks>);
  cells counts(mixing::few);
  const auto body = [&](spdag::task_flow& flow) {
    for (std::size_t task = 0; task < tasks; ++task) {
      std::uint64_t& count = counts[task % counts.size()];
      flow.add(spdag::writes((*objects)[task], count), [&count] { ++count; });
    }
  };
  scheduler.submit([&] { spdag::dataflow(body); }).get();
  check(std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}) == tasks);
  report("Ten million more, each with an object of its own");
}

}  // namespace

int main() {
  std::puts("| On 2 workers | Peak resident MiB of the process |\n|---|---|");
  measure_memory();

  std::puts("\n| Nanoseconds for each task | Workers | Serial | spdag | OpenMP | Times as fast |");
  std::puts("|---|---|---|---|---|---|");
  compare_tasks("Random cells of 256", pattern::random);
  compare_tasks("One chain", pattern::chain);
  compare_tasks("Independent", pattern::independent);

  std::puts("\n| Cholesky, ms | Workers | Serial | spdag | OpenMP | Taskflow, static | Taskflow, async | oneTBB |");
  std::puts("|---|---|---|---|---|---|---|---|");
  compare_cholesky(640, 16);
  compare_cholesky(1024, 128);
}
