// Calls that must not compile. CMakeLists.txt selects one at a time and names the message that it expects.
#include <functional>
#include <iterator>
#include <list>
#include <memory>
#include <spdag/spdag.hpp>

#if defined(__cpp_impl_coroutine) || defined(CORO_BEFORE_CXX20)
#include <spdag/coro.hpp>

namespace coro = spdag::coro;

coro::task<int> twice(const int& n) { co_return 2 * n; }

coro::task<> misuse(int n) {
#if defined(TASK_OF_REFERENCE)
  static_cast<void>(sizeof(coro::task<int&>));
#elif defined(FORK_OF_TEMPORARY_CAPTURES)
  co_await coro::fork(n, [n]() -> coro::task<int> { co_return n; });
#elif defined(FORK_WITH_TEMPORARY_ARGUMENT)
  co_await coro::fork(n, twice, n + 1);
#elif defined(FORK_WITH_CONVERTED_ARGUMENT)
  const short narrow = 1;
  co_await coro::fork(n, twice, narrow);
#elif defined(FORK_WITHOUT_VARIABLE)
  co_await coro::fork(twice, n);
#elif defined(FORK_INTO_WRONG_VARIABLE)
  std::unique_ptr<int> owner;
  co_await coro::fork(owner, twice, n);
#elif defined(CALL_OF_VOID_INTO_VARIABLE)
  co_await coro::call(n, misuse, 1);
#elif defined(STORED_FORK)
  auto request = coro::fork(misuse, n + 1);
  co_await request;
#elif defined(MOVED_FORK)
  auto request = coro::fork(misuse, n + 1);
  co_await std::move(request);
#endif
  co_await coro::join();
}
#endif

int main() {
#if defined(LONE_BRANCH)
  spdag::fork_join([] {});
#elif defined(BRANCH_WITH_ARGUMENT)
  spdag::fork_join([] {}, [](int) {});
#elif defined(ASYNC_WITH_RESULT)
  spdag::async([] { return 1; });
#elif defined(BODY_WITHOUT_VERTEX)
  spdag::dag::run([] {});
#elif defined(MUTABLE_LOOP_BODY)
  spdag::parallel_for(0, 9, [sum = 0](int i) mutable { sum += i; });
#elif defined(FRACTIONAL_BOUND)
  spdag::parallel_for(0, 9.5, [](auto) {});
#elif defined(FRACTIONAL_STEP)
  spdag::parallel_for(0, 9, 0.5, [](int) {});
#elif defined(INT_IDENTITY_FOR_DOUBLES)
  spdag::parallel_reduce(0, 9, 0, [](int i) { return i * 0.5; }, std::plus<>());
#elif defined(FLOAT_IDENTITY_FOR_DOUBLES)
  spdag::parallel_reduce(0, 9, 0.0F, [](int i) { return i * 0.5; }, std::plus<>());
#elif defined(INT_IDENTITY_FOR_LONGS)
  spdag::parallel_reduce(0, 9, 0, [](int i) { return i * 2LL; }, std::plus<>());
#elif defined(INT_INIT_FOR_DOUBLES)
  double values[2] = {};
  spdag::parallel_exclusive_scan(values, values + 2, values, 0);
#elif defined(SORT_OF_CONSTANTS)
  const int values[2] = {};
  spdag::parallel_sort(values, values + 2);
#elif defined(SORT_OF_LIST)
  std::list<int> values;
  spdag::parallel_sort(values.begin(), values.end());
#elif defined(UNARY_COMPARISON)
  int values[2] = {};
  spdag::parallel_sort(values, values + 2, [](int) { return true; });
#elif defined(COMPARISON_WITHOUT_RESULT)
  int values[2] = {};
  spdag::parallel_stable_sort(values, values + 2, [](int, int) {});
#elif defined(UNARY_COMBINE)
  spdag::parallel_reduce(0, 9, 0, [](int i) { return i; }, std::negate<>());
#elif defined(COMBINE_WITHOUT_RESULT)
  spdag::parallel_reduce(0, 9, 0, [](int i) { return i; }, [](int, int) {});
#elif defined(MAKE_WITH_ARGUMENT)
  spdag::parallel_fold(0, 9, [](int) { return 0; }, [](int&, int) {}, [](int&, int) {});
#elif defined(UNARY_MERGE)
  spdag::parallel_fold(0, 9, [] { return 0; }, [](int&, int) {}, [](int&) {});
#elif defined(UNNAMED_LABEL)
  spdag::label("lost");
#elif defined(UNNAMED_DEADLINE)
  spdag::cancellation stop;
  spdag::deadline(stop, std::chrono::seconds(1));
#elif defined(SCAN_THAT_CHANGES_OPERANDS)
  int values[2] = {};
  spdag::parallel_inclusive_scan(values, values + 2, values, [](int& a, int b) { return a += b; });
#elif defined(FIND_WITHOUT_RESULT)
  int values[2] = {};
  return *spdag::parallel_find_if(values, values + 2, [](int) {});
#elif defined(FIND_IN_STREAM)
  const std::istream_iterator<int> end;
  return *spdag::parallel_find_if(end, end, [](int) { return true; });
#elif defined(MUTABLE_FILTER)
  int values[2] = {};
  spdag::parallel_copy_if(values, values + 1, values + 1, [n = 0](int) mutable { return ++n; });
#elif defined(FILTER_INTO_CONSTANTS)
  const int values[2] = {};
  spdag::parallel_copy_if(values, values + 1, values + 1, [](int) { return true; });
#elif defined(FRACTIONAL_GRAIN)
  spdag::parallel_for_blocks(0, 9, 0.5, [](int, int) {});
#elif defined(FRACTIONAL_EXTENT)
  spdag::parallel_for_tiles({9, 9.5}, {2, 2}, [](auto, auto) {});
#elif defined(TILE_OF_OTHER_RANK)
  spdag::parallel_for_tiles({9, 9}, {2}, [](auto, auto) {});
#elif defined(TILE_BODY_WITH_INDICES)
  spdag::parallel_for_tiles({9, 9}, {2, 2}, [](int, int) {});
#elif defined(RESULT_WITHOUT_SUM)
  spdag::execute_tasks([](auto&, int) { return std::list<int>(); }, 0);
#elif defined(SUBMIT_WITH_ARGUMENT)
  spdag::submit([](int) {}).get();
#elif defined(SCHEDULER_SUBMIT_WITH_ARGUMENT)
  spdag::default_scheduler().submit([](int) {}).get();
#elif defined(THEN_WITHOUT_VALUE)
  spdag::submit([] { return 1; }).then([] {}).get();
#elif defined(THEN_WITH_VALUE_AFTER_VOID)
  spdag::submit([] {}).then([](int) {}).get();
#elif defined(SHARED_THEN_THAT_TAKES_VALUE)
  spdag::submit([] { return 1; }).share().then([](int&&) {}).get();
#elif defined(WHEN_ALL_OF_LVALUE)
  spdag::future<int> kept;
  spdag::when_all(kept, spdag::future<void>()).get();
#elif defined(SPAWNED_BODY_WITHOUT_VERTEX)
  spdag::dag::vertex().spawn([] {}, [] {});
#elif defined(CANCELLABLE_WITHOUT_EXCEPTIONS)
  const spdag::cancellation stop;
  spdag::cancellable(stop, [] {});
#elif defined(CHANNEL_OF_REFERENCES)
  const spdag::channel<int&> values(1);
#elif defined(FRACTIONAL_CAPACITY)
  const spdag::channel<int> values(1.5);
#elif defined(PUSH_WITHOUT_MOVE)
  std::unique_ptr<int> value;
  spdag::channel<std::unique_ptr<int>>(1).push(value);
#elif defined(BLOCKING_WITH_ARGUMENT)
  spdag::blocking([](int) {});
#elif defined(PREDICATE_WITHOUT_RESULT)
  std::unique_lock<spdag::mutex> lock;
  spdag::condition_variable().wait(lock, [] {});
#elif defined(GROUP_TASK_WITH_ARGUMENT)
  spdag::task_group().run([](int) {});
#elif defined(GROUP_TASK_WITH_RESULT)
  spdag::task_group().run([] { return 1; });
#elif defined(NODE_WITH_RESULT)
  spdag::graph().add([] { return 1; });
#elif defined(CONDITION_WITHOUT_ANSWER)
  spdag::graph().add_condition("ask", [] {});
#elif defined(PIPELINE_WITHOUT_STAGE)
  spdag::pipeline(1, [] { return std::optional<int>(); });
#elif defined(BARE_STAGE)
  spdag::pipeline(1, [] { return std::optional<int>(); }, [](int) {});
#elif defined(SOURCE_WITH_ARGUMENT)
  spdag::pipeline(1, [](int) { return std::optional<int>(); }, spdag::stage::serial([](int) {}));
#elif defined(SOURCE_WITHOUT_OPTIONAL)
  spdag::pipeline(1, [] { return 1; }, spdag::stage::serial([](int) {}));
#elif defined(STAGE_OF_WRONG_TYPE)
  spdag::pipeline(1, [] { return std::optional<int>(); }, spdag::stage::serial([](char*) {}));
#elif defined(MUTABLE_PARALLEL_STAGE)
  spdag::pipeline(1, [] { return std::optional<int>(); }, spdag::stage::parallel([n = 0](int) mutable { ++n; }));
#elif defined(LAST_STAGE_WITH_RESULT)
  spdag::pipeline(1, [] { return std::optional<int>(); }, spdag::stage::serial([](int n) { return n; }));
#elif defined(EARLY_STAGE_WITHOUT_RESULT)
  spdag::pipeline(
      1, [] { return std::optional<int>(); }, spdag::stage::serial([](int) {}), spdag::stage::serial([] {}));
#elif defined(IMMOVABLE_ITEM)
  spdag::pipeline(1, [] { return std::optional<spdag::mutex>(); }, spdag::stage::serial([](auto&&) {}));
#elif defined(DATAFLOW_WITHOUT_FLOW)
  spdag::dataflow([] {});
#elif defined(DATAFLOW_WITH_RESULT)
  spdag::dataflow([](spdag::task_flow&) { return 1; });
#elif defined(READ_OF_TEMPORARY)
  spdag::dataflow([](spdag::task_flow& flow) { flow.add(spdag::reads(1), [] {}); });
#elif defined(BARE_DATAFLOW_OBJECT)
  spdag::dataflow([object = 0](spdag::task_flow& flow) { flow.add(object, [] {}); });
#elif defined(DATAFLOW_TASK_WITH_RESULT)
  spdag::dataflow([](spdag::task_flow& flow) { flow.add([] { return 1; }); });
#elif defined(SPAWN_WITHOUT_STRAND)
  spdag::work_first::run([](auto& root) { spdag::work_first::frame(root).spawn([] {}); });
#elif defined(SPAWN_WITH_RESULT)
  spdag::work_first::run([](auto& root) { spdag::work_first::frame(root).spawn([](auto&) { return 1; }); });
#elif defined(MOVE_ONLY_FUNCTOR)
  spdag::execute_tasks([owned = std::make_unique<int>()](auto&, int) {}, 0);
#endif
}
