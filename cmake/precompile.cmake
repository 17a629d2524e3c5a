# Parsing the standard library is a quarter of the time that most files take. Pawl's own headers are left out: they
# would gain little more, and each edit of one would rebuild everything.
#
# A file that lacks an #include still compiles this way. `scripts/tidy.py PATH` notices, since it reads each file alone.
set(PAWL_COMMON_HEADERS <algorithm> <any> <array> <atomic> <charconv> <chrono> <condition_variable> <deque> <expected>
                        <filesystem> <functional> <map> <memory> <mutex> <optional> <random> <ranges> <set> <span>
                        <string> <thread> <unordered_map> <variant> <vector> <fmt/core.h>)

# GCC otherwise collects its garbage, the precompiled header included, several times for each file.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>)

# A target of its own, since the header is valid only where every macro that it was built with is defined.
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(pawl_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(pawl_precompiled PRIVATE ${PAWL_DEPENDENCIES})
target_precompile_headers(pawl_precompiled PRIVATE ${PAWL_COMMON_HEADERS})
