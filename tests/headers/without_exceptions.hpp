// What the unit that is built with -fno-exceptions offers to the one that has the tests.
#pragma once

namespace without_exceptions {

bool all_work();
void loop_with_step(int step);
void loop(int length);
void fork_twice();
void async_in_fork();

}  // namespace without_exceptions
