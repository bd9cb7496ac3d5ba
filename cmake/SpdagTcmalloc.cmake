# Defines spdag::tcmalloc if gperftools is installed. It is for executables only: tcmalloc does not support dlopen.
find_library(SPDAG_TCMALLOC_LIBRARY NAMES tcmalloc_minimal tcmalloc DOC "gperftools' allocator")
mark_as_advanced(SPDAG_TCMALLOC_LIBRARY)

if(SPDAG_TCMALLOC_LIBRARY)
  add_library(spdag_tcmalloc INTERFACE)
  add_library(spdag::tcmalloc ALIAS spdag_tcmalloc)
  # A linker that defaults to --as-needed would drop it from a program whose own code never allocates.
  target_link_libraries(spdag_tcmalloc INTERFACE
    -Wl,--push-state,--no-as-needed ${SPDAG_TCMALLOC_LIBRARY} -Wl,--pop-state)
endif()
