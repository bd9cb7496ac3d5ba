# Defines spdag::tcmalloc if gperftools is installed. It is for executables only: tcmalloc does not support dlopen.
# The installed package includes this file too, so the search is made on the user's machine.
find_library(SPDAG_TCMALLOC_LIBRARY NAMES tcmalloc_minimal tcmalloc DOC "gperftools' allocator")
mark_as_advanced(SPDAG_TCMALLOC_LIBRARY)

if(SPDAG_TCMALLOC_LIBRARY AND NOT APPLE AND NOT TARGET spdag::tcmalloc)
  add_library(spdag::tcmalloc INTERFACE IMPORTED GLOBAL)
  # A linker that defaults to --as-needed would drop it from a program whose own code never allocates.
  target_link_libraries(spdag::tcmalloc INTERFACE
    -Wl,--push-state,--no-as-needed ${SPDAG_TCMALLOC_LIBRARY} -Wl,--pop-state)
endif()
