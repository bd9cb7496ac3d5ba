# Each NAME.cpp is a program, and tests/examples/NAME.sh checks it.
file(GLOB example_sources CONFIGURE_DEPENDS *.cpp)

foreach(source IN LISTS example_sources)
  cmake_path(GET source STEM name)
  set(target spdag_example_${name})
  add_executable(${target} ${source})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE spdag::spdag Threads::Threads)
  spdag_enable_warnings(${target})
  # A sanitizer brings its own allocator.
  if(TARGET spdag::tcmalloc AND NOT SPDAG_SANITIZE AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    target_link_libraries(${target} PRIVATE spdag::tcmalloc)
  endif()

  if(SPDAG_BUILD_TESTS)
    add_test(NAME examples/${name} COMMAND bash ${PROJECT_SOURCE_DIR}/tests/examples/${name}.sh $<TARGET_FILE:${target}>)
    set_tests_properties(examples/${name} PROPERTIES TIMEOUT ${SPDAG_TEST_TIMEOUT} SKIP_RETURN_CODE 77)
  endif()
endforeach()
