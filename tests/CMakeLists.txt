find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp support/*.cpp)
add_executable(pawl_tests ${sources})
target_include_directories(pawl_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(pawl_tests PRIVATE pawl fmt::fmt GTest::gmock_main ${RAPIDCHECK_LIBRARY})
target_compile_options(pawl_tests PRIVATE -O0) # They take far longer to optimise than to run.
if(PAWL_PRECOMPILE)
  target_precompile_headers(pawl_tests PRIVATE ${PAWL_COMMON_HEADERS} <gmock/gmock.h>)
endif()

gtest_discover_tests(pawl_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                     PROPERTIES LABELS core TIMEOUT 600 ENVIRONMENT RC_PARAMS=seed=1)

add_subdirectory(fuzz)
