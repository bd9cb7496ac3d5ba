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

# Overrides those of the user's flags that the runtime's assembly cannot work with. Call it in the directory of a target
# that compiles the runtime's sources.
function(spdag_protect_assembly target)
  set(switch ${PROJECT_SOURCE_DIR}/src/fiber/light_switch.cpp)
  # Link-time optimisation does not see the symbols that assembly defines or uses. The switch defines some, and the
  # headers use spdag_v1_worker, which is in worker.cpp.
  set_property(SOURCE ${switch} ${PROJECT_SOURCE_DIR}/src/scheduler/worker.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-lto)

  # A switch of stacks leaves the processor's shadow stack behind, so no object may claim to support one. The linker
  # marks its output only if every input is marked. Each program has worker.cpp, which keeps these flags even when
  # link-time optimisation compiles the rest with the program's own.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
    set_property(SOURCE ${switch} APPEND PROPERTY COMPILE_OPTIONS -masm=att)
    # Branch tracking goes too, since Boost.Context resumes a fiber by an indirect jump to a return address.
    target_compile_options(${target} PRIVATE -fcf-protection=none)
  elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    include(CheckCXXSymbolExists)
    check_cxx_symbol_exists(__ARM_FEATURE_GCS_DEFAULT "" SPDAG_FLAGS_CLAIM_SHADOW_STACK)
    if(SPDAG_FLAGS_CLAIM_SHADOW_STACK)
      target_compile_options(${target} PRIVATE -mbranch-protection=pac-ret+bti)
    endif()
  endif()
endfunction()
