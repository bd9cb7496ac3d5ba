#include "headers/without_exceptions.hpp"

#include "headers/every_construct.hpp"

namespace without_exceptions {

using every_construct::count;
using every_construct::count_index;

bool all_work() { return every_construct::all_work(); }
void loop_with_step(int step) { spdag::parallel_for(0, 9, step, count_index); }
void loop(int length) { spdag::parallel_for(0, length, count_index); }
void fork_twice() { spdag::fork_join(count, count, count); }

void async_in_fork() {
  spdag::fork_join([] { spdag::fork_join([] { spdag::async(count); }, count); }, count);
}

}  // namespace without_exceptions
