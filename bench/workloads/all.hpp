#pragma once

#include "workloads/algorithms.hpp"
#include "workloads/alignment.hpp"
#include "workloads/cholesky.hpp"
#include "workloads/cosine.hpp"
#include "workloads/fanin.hpp"
#include "workloads/fft.hpp"
#include "workloads/fib.hpp"
#include "workloads/floorplan.hpp"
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
using portable_workloads = workload_list<fanin, indegree2, pi, fib, nqueens, tsp, knapsack, floorplan, alignment,
                                         cosine, uts, uts_binomial, skynet, cholesky, fft, heat, integrate, lu, matmul,
                                         quicksort, rectmul, strassen, flat_loop, short_loop, skewed_loop, latency>;

/// Those that need `Runtime::sort`, `inclusive_scan` and `graph`.
using library_workloads = workload_list<sort, scan, wavefront>;

}  // namespace bench
