# The Boost of a prefix that run.sh has made. The machine's own package would bring in glibc's headers with Boost's.
foreach(part headers context)
  if(NOT TARGET Boost::${part})
    add_library(Boost::${part} INTERFACE IMPORTED)
  endif()
endforeach()
set_property(TARGET Boost::headers PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${CMAKE_FIND_ROOT_PATH}/include)
set_property(TARGET Boost::context PROPERTY INTERFACE_LINK_LIBRARIES ${CMAKE_FIND_ROOT_PATH}/lib/libboost_context.a)
