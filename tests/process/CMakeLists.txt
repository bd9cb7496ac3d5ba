# The plugin that the tests of the loader open. Its constructor calls a function of the executable's.
add_library(process_plugin MODULE plugin.cpp)
add_dependencies(process_tests process_plugin)
set_target_properties(process_tests PROPERTIES ENABLE_EXPORTS ON)
target_compile_definitions(process_tests PRIVATE SPDAG_TEST_PLUGIN="$<TARGET_FILE:process_plugin>")
