// Every construct of spdag but coro.hpp and mpi.hpp. Each also has a header of its own.
#pragma once

#include <spdag/cancellation.hpp>
#include <spdag/dag.hpp>
#include <spdag/errors.hpp>
#include <spdag/execute_tasks.hpp>
#include <spdag/finish.hpp>
#include <spdag/fork_join.hpp>
#include <spdag/future.hpp>
#include <spdag/graph.hpp>
#include <spdag/isolate.hpp>
#include <spdag/options.hpp>
#include <spdag/parallel_fold.hpp>
#include <spdag/parallel_for.hpp>
#include <spdag/parallel_for_each.hpp>
#include <spdag/parallel_reduce.hpp>
#include <spdag/parallel_scan.hpp>
#include <spdag/parallel_sort.hpp>
#include <spdag/per_thread.hpp>
#include <spdag/priority.hpp>
#include <spdag/profile.hpp>
#include <spdag/promise.hpp>
#include <spdag/scheduler.hpp>
#include <spdag/sleep.hpp>
#include <spdag/sync.hpp>
#include <spdag/wait_free_queue.hpp>
#include <spdag/work_first.hpp>
