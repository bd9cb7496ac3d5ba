#include "checker.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <optional>
#include <relacy/relacy.hpp>
#include <stdexcept>
#include <vector>

#undef new
#undef delete
#undef memory_order_relaxed
#undef memory_order_consume
#undef memory_order_acquire
#undef memory_order_release
#undef memory_order_acq_rel
#undef memory_order_seq_cst

// Relacy replaces only the unsized form, and does that inline.
void operator delete(void* memory, std::size_t /*size*/) noexcept { ::operator delete(memory); }

namespace model {
namespace {

rl::debug_info info(site from) { return {from.function, from.file, from.line}; }

/// What lasts from one schedule to the next.
struct search_state {
  scenario* (*make)() = nullptr;
  const mutation* mutant = nullptr;
  bool has_mutated = false;
  std::vector<std::string_view> unreached;
} search;

/// Objects that last until the end of a schedule.
template <class T, std::size_t Capacity>
class table {
 public:
  template <class... Args>
  std::size_t add(Args... args) {
    require(size_ < Capacity, "the scenario fits the checker's tables");
    items_[size_].emplace(args...);
    return size_++;
  }

  T& operator[](std::size_t index) { return *items_[index]; }
  std::size_t size() const { return size_; }

 private:
  std::array<std::optional<T>, Capacity> items_;
  std::size_t size_ = 0;
};

struct allocation {
  allocation(const std::byte* first, std::size_t size) : begin(first), end(first + size) {}

  const std::byte* begin;
  const std::byte* end;
  bool is_freed = false;
  rl::var<int> lifetime{0};  ///< Read by each access, and written by the free.
};

struct schedule;
schedule* current = nullptr;
alignas(64) std::array<std::byte, 1 << 16> arena;

/// One run of the scenario.
struct schedule : rl::test_suite<schedule, max_threads> {
  void before() {
    current = this;
    stall_odds = 8U << choose(4);
    program = search.make();
  }

  void thread(unsigned index) const { program->run_thread(index); }

  void after() {
    program->verify();
    program->~scenario();
    deallocate(program);
    for (std::size_t i = 0; i < allocations.size(); ++i) require(allocations[i].is_freed, "nothing leaks");
  }

  scenario* program = nullptr;
  unsigned stall_odds = 0;
  std::size_t arena_used = 0;
  table<rl::atomic<std::uint64_t>, 256> words;
  table<rl::var<int>, 128> variables;
  table<allocation, 64> allocations;
};

/// The allocation that holds `address`, which must not have been freed. Null for an address on a stack.
allocation* live_allocation(const void* address, site from) {
  for (std::size_t i = 0; i < current->allocations.size(); ++i) {
    allocation& each = current->allocations[i];
    if (std::less<>()(address, each.begin) || !std::less<>()(address, each.end)) continue;
    if (each.is_freed) rl::ctx().fail_test("", rl::test_result_access_to_freed_memory, info(from));
    return &each;
  }
  return nullptr;
}

void touch(const void* address, site from) {
  if (allocation* holder = live_allocation(address, from)) holder->lifetime(info(from)).load();
}

/// One indivisible access to a word, before which other threads may run.
class step {
 public:
  step(const word* accessed, site from) {
    // Relacy picks a thread afresh at each step, so by itself it would hardly ever hold one back for long.
    choose(current->stall_odds) == 0 ? pause() : rl::ctx().sched();
    rl::ctx().disable_preemption();
    touch(accessed, from);
  }
  step(const step&) = delete;
  step& operator=(const step&) = delete;
  ~step() { rl::ctx().enable_preemption(); }
};

bool is_mutated(operation kind, site from) {
  if (search.mutant == nullptr || search.mutant->weakened != kind) return false;
  const std::string_view name = from.function;  // GCC appends a template's arguments.
  if (name.substr(0, name.find('<')) != search.mutant->function) return false;
  search.has_mutated = true;
  return true;
}

rl::memory_order order_of(operation kind, std::memory_order order, site from) {
  if (order == std::memory_order_relaxed || is_mutated(kind, from)) return rl::mo_relaxed;
  if (order == std::memory_order_seq_cst) return rl::mo_seq_cst;
  if (order == std::memory_order_acq_rel) return rl::mo_acq_rel;
  return order == std::memory_order_release ? rl::mo_release : rl::mo_acquire;
}

verdict verdict_of(rl::test_result_e result) {
  switch (result) {
    case rl::test_result_success:
      return verdict::holds;
    case rl::test_result_user_assert_failed:
      return verdict::broken_claim;
    case rl::test_result_data_race:
      return verdict::data_race;
    case rl::test_result_access_to_freed_memory:
      return verdict::use_after_free;
    case rl::test_result_deadlock:
      return verdict::deadlock;
    default:
      return verdict::other_failure;
  }
}

rl::iteration_t effort() {
  const char* text = std::getenv("SPDAG_MODEL_EFFORT");
  if (text == nullptr) return 1;
  char* end = nullptr;
  const long long factor = std::strtoll(text, &end, 10);
  if (*end != '\0' || factor < 1 || factor > 1'000'000) {
    throw std::invalid_argument("SPDAG_MODEL_EFFORT must be from 1 to 1000000, not '" + std::string(text) + "'");
  }
  return static_cast<rl::iteration_t>(factor);
}

/// Runs random schedules until one fails, then replays that one to record its steps.
finding run_schedules(rl::iteration_t count) {
  rl::ostringstream report;
  rl::ostringstream progress;
  rl::ostringstream failed_at;
  rl::test_params params;
  params.iteration_count = count;
  params.execution_depth_limit = 100'000;
  params.output_stream = &report;
  params.progress_stream = &progress;
  const auto run = [&] {
    return rl::run_test<schedule, rl::random_scheduler<max_threads>>(params, failed_at, params.collect_history);
  };
  const verdict result = verdict_of(run());
  if (result == verdict::holds) return {result, "No schedule failed."};
  params.initial_state = failed_at.str();
  params.collect_history = true;
  run();
  return {result, report.str().c_str()};
}

}  // namespace

word::word(std::uint64_t value, site from) noexcept : index_(current->words.add()) {
  const rl::preemption_disabler unshared(rl::ctx());
  current->words[index_].store(value, rl::mo_relaxed, info(from));
}

std::uint64_t word::load(std::memory_order order, site from) const noexcept {
  const step guard(this, from);
  return current->words[index_].load(order_of(operation::load, order, from), info(from));
}

void word::store(std::uint64_t value, std::memory_order order, site from) noexcept {
  const step guard(this, from);
  current->words[index_].store(value, order_of(operation::store, order, from), info(from));
}

std::uint64_t word::exchange(std::uint64_t value, std::memory_order order, site from) noexcept {
  const step guard(this, from);
  return current->words[index_].exchange(value, order_of(operation::update, order, from), info(from));
}

std::uint64_t word::fetch_add(std::uint64_t value, std::memory_order order, site from) noexcept {
  const step guard(this, from);
  return current->words[index_].fetch_add(value, order_of(operation::update, order, from), info(from));
}

std::uint64_t word::fetch_or(std::uint64_t value, std::memory_order order, site from) noexcept {
  const step guard(this, from);
  return current->words[index_].fetch_or(value, order_of(operation::update, order, from), info(from));
}

std::uint64_t word::fetch_and(std::uint64_t value, std::memory_order order, site from) noexcept {
  const step guard(this, from);
  return current->words[index_].fetch_and(value, order_of(operation::update, order, from), info(from));
}

bool word::compare_exchange(std::uint64_t& expected, std::uint64_t value, std::memory_order success,
                            std::memory_order failure, site from) noexcept {
  const step guard(this, from);
  return current->words[index_](info(from))
      .compare_exchange_strong(expected, value, order_of(operation::update, success, from),
                               order_of(operation::update, failure, from));
}

void word::wait_while(std::uint64_t value, site from) noexcept {
  const step guard(this, from);
  auto& futex = current->words[index_];
  if (futex.debug_value() == value) futex.wait(rl::ctx(), false, false, info(from));
}

void word::wake_all(site from) noexcept {
  const step guard(this, from);
  current->words[index_].wake(rl::ctx(), max_threads, info(from));
}

race_detector::race_detector(site from) noexcept : index_(current->variables.add(0)), declared_(from) {}

void race_detector::read() const noexcept {
  touch(this, declared_);
  current->variables[index_](info(declared_)).load();
}

void race_detector::write() noexcept {
  touch(this, declared_);
  current->variables[index_](info(declared_)).store(0);
}

void heavy_fence(site from) noexcept {
  const step guard(nullptr, from);
  if (!is_mutated(operation::fence, from)) rl::systemwide_fence(info(from));
}

void* allocate(std::size_t size, std::size_t alignment) noexcept {
  const std::size_t offset = (current->arena_used + alignment - 1) / alignment * alignment;
  current->arena_used = offset + size;
  require(current->arena_used <= arena.size(), "the scenario fits the checker's arena");
  current->allocations.add(&arena[offset], size);
  return &arena[offset];
}

void deallocate(void* memory, site from) noexcept {
  allocation* freed = live_allocation(memory, from);
  require(freed != nullptr && freed->begin == memory, "only allocated memory is freed", from);
  if (freed == nullptr) return;
  freed->lifetime(info(from)).store(0);
  freed->is_freed = true;
}

unsigned choose(unsigned limit) noexcept { return rl::rand(limit); }

void pause() noexcept {
  for (unsigned turns = 1 + choose(4U << choose(6)); turns > 0; --turns) rl::ctx().sched();
}

void require(bool holds, const char* claim, site from) noexcept {
  if (!holds) rl::ctx().fail_test(claim, rl::test_result_user_assert_failed, info(from));
}

void reach(std::string_view goal) noexcept {
  auto& goals = search.unreached;
  goals.erase(std::remove(goals.begin(), goals.end(), goal), goals.end());
}

finding explore(scenario* (*make)(), unsigned schedules, std::initializer_list<std::string_view> goals,
                const mutation* mutant) {
  search = {make, mutant, false, goals};
  finding found = run_schedules(schedules * effort());
  if (mutant != nullptr && !search.has_mutated) {
    return {verdict::missed_goal, "There was nothing to weaken in " + std::string(mutant->function) + "."};
  }
  if (found.result == verdict::holds && !search.unreached.empty()) {
    return {verdict::missed_goal, "No schedule reached the goal '" + std::string(search.unreached.front()) + "'."};
  }
  return found;
}

}  // namespace model
