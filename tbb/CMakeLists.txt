# spdag::tbb. Its code is in include/spdag/tbb/. The headers that programs include, under oneTBB's names, only forward to
# that or to an installed oneTBB, so they are written here.
option(SPDAG_TBB_STANDALONE "Have spdag::tbb use nothing of an installed oneTBB" OFF)

set(names ${CMAKE_CURRENT_BINARY_DIR}/names)
set(all_of_tbb "")

# Writes tbb/NAME.h and oneapi/tbb/NAME.h. In `text`, THEIRS includes the header of that name from oneTBB.
function(write_header name text)
  foreach(directory tbb oneapi/tbb)
    string(REPLACE THEIRS "#include_next <oneapi/tbb/${name}.h>" content "${text}")
    if(directory STREQUAL "tbb")
      set(content "#include <oneapi/tbb/${name}.h>")
    endif()
    file(CONFIGURE OUTPUT ${names}/${directory}/${name}.h @ONLY
      CONTENT "#pragma GCC system_header\n#include <spdag/tbb/config.hpp>\n${content}\n")
  endforeach()
endfunction()

# Where `condition` is defined, each header is the layer's `own`. Otherwise it is oneTBB's.
macro(supply_if condition own)
  foreach(name ${ARGN})
    write_header(${name} "#ifdef ${condition}\n#include <spdag/tbb/${own}.hpp>\n#else\nTHEIRS\n#endif")
    string(APPEND all_of_tbb "#include <oneapi/tbb/${name}.h>\n")
  endforeach()
endmacro()

foreach(name global_control parallel_for parallel_for_each parallel_invoke parallel_pipeline parallel_reduce
    parallel_scan parallel_sort partitioner task_arena task_group info=task_arena task=pstl_tasks)
  string(REGEX REPLACE ".*=" "" own ${name})
  string(REGEX REPLACE "=.*" "" name ${name})
  write_header(${name} "#include <oneapi/tbb/version.h>\n#include <spdag/tbb/${own}.hpp>")
  string(APPEND all_of_tbb "#include <oneapi/tbb/${name}.h>\n")
endforeach()
supply_if(SPDAG_TBB_STANDALONE config version)
supply_if(SPDAG_TBB_STANDALONE ranges blocked_range blocked_range2d blocked_range3d)
supply_if(SPDAG_TBB_STANDALONE allocator tbb_allocator)
supply_if(SPDAG_TBB_OWN_THREAD_LOCALS thread_locals enumerable_thread_specific combinable)

string(APPEND all_of_tbb "#ifndef SPDAG_TBB_STANDALONE\n")
foreach(name cache_aligned_allocator concurrent_hash_map concurrent_map concurrent_priority_queue concurrent_queue
    concurrent_set concurrent_unordered_map concurrent_unordered_set concurrent_vector null_mutex null_rw_mutex
    queuing_mutex queuing_rw_mutex spin_mutex spin_rw_mutex tick_count)
  set(first "")
  if(name MATCHES "^concurrent_(map|set)$")
    set(first "#include <oneapi/tbb/enumerable_thread_specific.h>\n")
  endif()
  write_header(${name}
    "#ifdef SPDAG_TBB_STANDALONE\n#error \"spdag::tbb leaves ${name} to oneTBB, which is not installed\"\n#else\n${first}THEIRS\n#endif")
  string(APPEND all_of_tbb "#include <oneapi/tbb/${name}.h>\n")
endforeach()
string(APPEND all_of_tbb "#endif\n")

# These would need oneTBB's own scheduler.
foreach(name flow_graph flow_graph_abstractions)
  write_header(${name} "#error \"spdag::tbb does not supply the flow graph; see spdag::graph, dataflow and pipeline\"")
endforeach()
foreach(name collaborative_call_once task_scheduler_observer)
  write_header(${name} "#error \"spdag::tbb does not supply ${name}\"")
endforeach()

foreach(file tbb/tbb.h oneapi/tbb.h)
  file(CONFIGURE OUTPUT ${names}/${file} CONTENT "${all_of_tbb}" @ONLY)
endforeach()

add_library(spdag_tbb INTERFACE)
add_library(spdag::tbb ALIAS spdag_tbb)
set_target_properties(spdag_tbb PROPERTIES EXPORT_NAME tbb)
include(GNUInstallDirs)
target_include_directories(spdag_tbb INTERFACE
  $<BUILD_INTERFACE:${names}> $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/spdag-tbb>)
target_link_libraries(spdag_tbb INTERFACE spdag::spdag)

# oneTBB's containers and allocators need its library, but never start its threads. The installed package searches again.
include(SpdagFindTbb)
spdag_use_installed_tbb(spdag_tbb "$<BUILD_INTERFACE:" ">")

if(SPDAG_INSTALL)
  install(DIRECTORY include/ TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")
  install(DIRECTORY ${names}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/spdag-tbb)
endif()
