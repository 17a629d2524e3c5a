# Without libFuzzer these are only there for clang-tidy to read.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pawl_fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(pawl_fuzz_targets PRIVATE .. ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(pawl_fuzz_targets PRIVATE ${PAWL_DEPENDENCIES})
if(PAWL_PRECOMPILE)
  target_precompile_headers(pawl_fuzz_targets REUSE_FROM pawl_precompiled)
endif()

if(PAWL_SANITIZE MATCHES "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(pawl_fuzz EXCLUDE_FROM_ALL)
  target_link_libraries(pawl_fuzz PRIVATE pawl_fuzz_targets pawl)
  target_link_options(pawl_fuzz PRIVATE -fsanitize=fuzzer LINKER:--wrap=fopen)
  foreach(layer IN ITEMS core io codec schemas handlers store log sources jobs bpmn config)
    target_compile_options(pawl_${layer} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp
                           -fsanitize-coverage-allowlist=${CMAKE_CURRENT_SOURCE_DIR}/instrumented.txt)
  endforeach()
endif()
