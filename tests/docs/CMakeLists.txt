# Compiles and runs every C++ block of the README and the manual. A block with a main is a program of its own; the
# others become the bodies of functions that one program calls in turn. sessions.cmake takes the blocks that are files of
# a project, and checks what its programs print.
file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(PREPEND pages ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

# An unchanged file keeps its time, so that editing a page's prose compiles nothing.
function(write_if_changed path content)
  file(WRITE ${path}.new "${content}")
  configure_file(${path}.new ${path} COPYONLY)
endfunction()

include(sessions.cmake)

function(add_doc_program name code)
  set(library spdag::spdag)
  set(launcher "")
  if(code MATCHES "spdag/mpi.hpp")
    set(library spdag::mpi)
    set(launcher ${PROJECT_SOURCE_DIR}/scripts/ranks.sh 3)
  endif()
  if(NOT TARGET ${library} OR (code MATCHES "spdag/asio.hpp" AND Boost_VERSION VERSION_LESS 1.74))
    return()
  endif()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  write_if_changed(${source} "${code}")
  add_executable(docs_${name} ${source})
  target_link_libraries(docs_${name} PRIVATE ${library} Threads::Threads)
  target_compile_options(docs_${name} PRIVATE -O0 -UNDEBUG)
  if(code MATCHES "spdag/coro.hpp")
    set_target_properties(docs_${name} PROPERTIES CXX_STANDARD 20)
  endif()
  add_test(NAME docs/${name} COMMAND ${launcher} $<TARGET_FILE:docs_${name}>)
  set_tests_properties(docs/${name} PROPERTIES TIMEOUT ${SPDAG_TEST_TIMEOUT})
endfunction()

set(fragments "")
foreach(page IN LISTS pages)
  cmake_path(GET page STEM stem)
  file(READ ${page} text)
  add_doc_sessions(${stem} "${text}")
  string(REGEX REPLACE "${file_block}" "" text "${text}")
  set(number 0)
  while(text MATCHES "```cpp\n([^`]*)```(.*)")
    set(block "${CMAKE_MATCH_1}")
    set(text "${CMAKE_MATCH_2}")
    math(EXPR number "${number} + 1")
    if(block MATCHES "int main")
      add_doc_program(${stem}_${number} "${block}")
    else()
      string(APPEND fragments "// ${stem}, block ${number}\n[] {\n${block}}();\n")
    endif()
  endwhile()
endforeach()

set(prelude "")
foreach(header algorithm atomic cassert chrono memory mutex numeric sstream stdexcept string thread vector spdag/spdag.hpp)
  string(APPEND prelude "#include <${header}>\n")
endforeach()
add_doc_program(fragments "${prelude}int main() {\n${fragments}}\n")

add_test(NAME docs/links COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/links.cmake)
set_tests_properties(docs/links PROPERTIES TIMEOUT ${SPDAG_TEST_TIMEOUT})

# The target `dag_pictures` redraws each picture of choosing.md.
add_executable(docs_dag_pictures EXCLUDE_FROM_ALL dag_pictures.cpp)
target_link_libraries(docs_dag_pictures PRIVATE spdag::spdag)
spdag_enable_warnings(docs_dag_pictures)
add_custom_target(dag_pictures VERBATIM
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/draw_dags.sh $<TARGET_FILE:docs_dag_pictures> ${PROJECT_SOURCE_DIR}/docs/images)

# The target `graph_pictures` redraws each picture of graphs.md from the graph `g` of the block above it.
add_custom_target(graph_pictures)
file(READ ${PROJECT_SOURCE_DIR}/docs/guide/graphs.md text)
while(text MATCHES "```cpp\n([^`]*)```\n\n![^(]*\\(\\.\\./images/([a-z_]+)\\.svg\\)(.*)")
  set(name ${CMAKE_MATCH_2})
  set(text "${CMAKE_MATCH_3}")
  file(CONFIGURE OUTPUT ${name}.cpp @ONLY
    CONTENT "#include <iostream>\n${prelude}int main() {\n${CMAKE_MATCH_1}g.write_dot(std::cout);\n}\n")
  add_executable(docs_${name} EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(docs_${name} PRIVATE spdag::spdag)
  add_custom_target(draw_${name}
    COMMAND docs_${name} | dot -Tsvg -o ${PROJECT_SOURCE_DIR}/docs/images/${name}.svg)
  add_dependencies(graph_pictures draw_${name})
endwhile()
