# Misuse that the compiler can see. Each test compiles one case of misuse.cpp and looks for its static_assert.
set(includes "$<TARGET_PROPERTY:spdag,INCLUDE_DIRECTORIES>")

function(expect_static_assert case message)
  string(TOUPPER ${case} macro)
  add_test(NAME misuse/${case}
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only "-I$<JOIN:${includes},;-I>" -D${macro}
      ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp
    COMMAND_EXPAND_LISTS)
  set_tests_properties(misuse/${case} PROPERTIES
    PASS_REGULAR_EXPRESSION "error: static.assert[^\n]*${message}"
    TIMEOUT ${SPDAG_TEST_TIMEOUT})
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
