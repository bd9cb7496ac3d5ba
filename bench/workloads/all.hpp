#pragma once

#include "workloads/algorithms.hpp"
#include "workloads/alignment.hpp"
#include "workloads/cholesky.hpp"
#include "workloads/cosine.hpp"
#include "workloads/fanin.hpp"
#include "workloads/fft.hpp"
#include "workloads/fib.hpp"
#include "workloads/floorplan.hpp"
#include "workloads/granularity.hpp"
#include "workloads/heat.hpp"
#include "workloads/knapsack.hpp"
#include "workloads/loops.hpp"
#include "workloads/lu.hpp"
#include "workloads/nqueens.hpp"
#include "workloads/products.hpp"
#include "workloads/quadrature.hpp"
#include "workloads/quicksort.hpp"
#include "workloads/skynet.hpp"
#include "workloads/tsp.hpp"
#include "workloads/uts.hpp"

namespace bench {

template <class... Workloads>
struct workload_list {};

/// Those that are written against the adapter.
using portable_workloads =
    workload_list<fanin, indegree2, pi, fib, async_fib, nqueens, tsp, knapsack, floorplan, alignment, cosine, uts,
                  uts_binomial, skynet, cholesky, fft, heat, integrate, lu, matmul, quicksort, rectmul, strassen,
                  flat_loop, short_loop, small_loop, small_reduction, large_reduction, small_stencil, large_stencil,
                  skewed_loop, slow_few, scratch_blocks, latency, pool_fib, pool_nqueens>;

/// Those that spdag runs on explicit vertices, and the others through the adapter.
using vertex_workloads = workload_list<vertex_fib, chained_fanin>;

/// Those that need `Runtime::sort`, `inclusive_scan`, `graph` and `submitter`.
using library_workloads = workload_list<sort, sort_strings, scan, wavefront, new_graph, jobs>;

}  // namespace bench
