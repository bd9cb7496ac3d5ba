// Calls that must not compile. CMakeLists.txt selects one at a time and names the message that it expects.
#include <functional>
#include <memory>
#include <spdag/spdag.hpp>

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
#elif defined(SORT_OF_BITS)
  std::vector<bool> bits;
  spdag::parallel_sort(bits.begin(), bits.end());
#elif defined(NODE_WITH_RESULT)
  spdag::graph().add([] { return 1; });
#elif defined(MOVE_ONLY_FUNCTOR)
  spdag::execute_tasks([owned = std::make_unique<int>()](auto&, int) {}, 0);
#endif
}
