# Misuse that the compiler can see. Each test compiles one case of misuse.cpp and looks for its error.
set(includes "$<TARGET_PROPERTY:spdag,INCLUDE_DIRECTORIES>")

function(expect_error case standard pattern)
  string(TOUPPER ${case} macro)
  add_test(NAME misuse/${case}
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++${standard} -fsyntax-only "-I$<JOIN:${includes},;-I>" -D${macro}
      ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp
    COMMAND_EXPAND_LISTS)
  set_tests_properties(misuse/${case} PROPERTIES
    PASS_REGULAR_EXPRESSION "error: ${pattern}"
    TIMEOUT ${SPDAG_TEST_TIMEOUT})
endfunction()

function(expect_static_assert case message)
  expect_error(${case} 17 "static.assert[^\n]*${message}")
endfunction()

function(expect_coro_static_assert case message)
  expect_error(${case} 20 "static.assert[^\n]*${message}")
endfunction()

expect_static_assert(lone_branch "at least two callables")
expect_static_assert(branch_with_argument "must take no arguments")
expect_static_assert(async_with_result "nowhere to put a result")
expect_static_assert(body_without_vertex "must take a spdag::dag::vertex&")
expect_static_assert(mutable_loop_body "callable as const")
expect_static_assert(fractional_bound "bounds of a parallel loop must be integers")
expect_static_assert(fractional_step "step of parallel_for must be an integer")
expect_static_assert(int_identity_for_doubles "would narrow")
expect_static_assert(float_identity_for_doubles "would narrow")
expect_static_assert(int_identity_for_longs "would narrow")
expect_static_assert(move_only_functor "copies its functor")
expect_static_assert(int_init_for_doubles "would narrow")
expect_static_assert(sort_of_bits "write separately")
expect_static_assert(node_with_result "nowhere to put a result")
expect_static_assert(spawn_without_strand "must take a spdag::work_first::strand&")
expect_static_assert(spawn_with_result "nowhere to put a result")

expect_error(coro_before_cxx20 17 "[^\n]*needs C..20 coroutines")
expect_coro_static_assert(task_of_reference "plain value or void")
expect_coro_static_assert(fork_of_temporary_captures "outlive the captures")
expect_coro_static_assert(fork_with_temporary_argument "outlive the temporary")
expect_coro_static_assert(fork_with_converted_argument "outlive the temporary")
expect_coro_static_assert(fork_without_variable "this task has a result")
expect_coro_static_assert(fork_into_wrong_variable "cannot be assigned")
expect_coro_static_assert(call_of_void_into_variable "cannot be assigned")
expect_error(stored_fork 20 "[^\n]*deleted[^\n]*child_request")
expect_error(moved_fork 20 "[^\n]*deleted[^\n]*child_request")
