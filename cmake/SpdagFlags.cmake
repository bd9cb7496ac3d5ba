# Compiler flags, set target by target so that a project that embeds spdag keeps its own.

# Applies SPDAG_STRICT to the target's own source.
function(spdag_enable_warnings target)
  if(SPDAG_STRICT)
    target_compile_options(${target} PRIVATE
      -Werror -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wold-style-cast -Wcast-qual
      -Wnon-virtual-dtor -Woverloaded-virtual -Wimplicit-fallthrough -Wformat=2 -Wundef)
    # Clang reports a deprecated call inside libstdc++ 12's own std::stable_sort. GCC keeps the warning.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
  endif()
endfunction()

# Applies SPDAG_SANITIZE to the target and all that links it: the fork path is inlined, so both sides must agree.
function(spdag_enable_sanitizers target)
  if(SPDAG_SANITIZE)
    target_compile_options(${target} PUBLIC
      -fsanitize=${SPDAG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PUBLIC -fsanitize=${SPDAG_SANITIZE})
  endif()
endfunction()
