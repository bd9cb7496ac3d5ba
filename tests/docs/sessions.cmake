# Tests a page that grows a project, as the tutorial does.
#
# A block under the line `<!-- file: NAME -->` is that file of the project, until a later block replaces it. A console
# block whose last command runs build/NAME becomes a test, which session.sh describes. The program is built from the
# files as they stand at that point, with the source and the library that the page's CMakeLists.txt gives to NAME.
set(file_block "<!-- file: ([^ ]+) -->\n\n```[a-z]+\n([^`]*)```")

function(add_doc_sessions stem text)
  set(files "")
  set(version 0)
  set(number 0)
  while(text MATCHES "(${file_block}|```console\n([^`]*)```)(.*)")
    set(file "${CMAKE_MATCH_2}")
    set(session "${CMAKE_MATCH_4}")
    set(text "${CMAKE_MATCH_5}")
    if(file)
      set(content_${file} "${CMAKE_MATCH_3}")
      list(APPEND files ${file})
      list(REMOVE_DUPLICATES files)
      math(EXPR version "${version} + 1")
      continue()
    endif()

    math(EXPR number "${number} + 1")
    set(directory ${CMAKE_CURRENT_BINARY_DIR}/${stem}_session_${number})
    foreach(file IN LISTS files)
      write_if_changed(${directory}/${file} "${content_${file}}")
    endforeach()
    write_if_changed(${directory}/session "${session}")

    string(REGEX MATCH "(^|\n)\\$ [^\n]*build/([a-z_]+)" found "${session}")
    set(name "${CMAKE_MATCH_2}")
    if(NOT content_CMakeLists.txt MATCHES
        "add_executable\\(${name} ([^ )]+)[^)]*\\)\ntarget_link_libraries\\(${name} PRIVATE ([^)]+)\\)")
      message(FATAL_ERROR "Console block ${number} of ${stem}.md runs no program of the page's CMakeLists.txt")
    endif()
    set(source ${directory}/${CMAKE_MATCH_1})
    set(library ${CMAKE_MATCH_2})
    # The alias exists even where the checker cannot be built.
    if(library STREQUAL "spdag::check" AND NOT TARGET spdag_check)
      continue()
    endif()

    # Sessions with no change of a file between them share a program.
    set(program docs_${stem}_${name}_${version})
    if(NOT TARGET ${program})
      add_executable(${program} ${source})
      target_link_libraries(${program} PRIVATE ${library})
      target_compile_options(${program} PRIVATE -O0 -UNDEBUG)
    endif()
    add_test(NAME docs/${stem}_session_${number}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/session.sh ${directory} ${name} $<TARGET_FILE:${program}>)
    set_tests_properties(docs/${stem}_session_${number} PROPERTIES TIMEOUT ${SPDAG_TEST_TIMEOUT})
  endwhile()

  # The sessions use this build's library, to save compiling another, so the page's CMakeLists.txt is only configured.
  if(number GREATER 0)
    add_test(NAME docs/${stem}_project
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/project.sh ${directory} ${PROJECT_SOURCE_DIR} ${CMAKE_COMMAND}
        -G ${CMAKE_GENERATOR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DBoost_DIR=${Boost_DIR}
        -DSPDAG_WITH_HWLOC=${SPDAG_WITH_HWLOC} -DHwloc_INCLUDE_DIR=${Hwloc_INCLUDE_DIR} -DHwloc_LIBRARY=${Hwloc_LIBRARY})
    set_tests_properties(docs/${stem}_project PROPERTIES TIMEOUT ${SPDAG_TEST_TIMEOUT})
  endif()
endfunction()
