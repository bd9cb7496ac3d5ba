# The model alone: header-only, and free of threads, fibers and schedulers.
add_library(spdag_dag INTERFACE)
add_library(spdag::dag ALIAS spdag_dag)
set_target_properties(spdag_dag PROPERTIES EXPORT_NAME dag)
target_include_directories(spdag_dag INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(spdag_dag INTERFACE cxx_std_17)
