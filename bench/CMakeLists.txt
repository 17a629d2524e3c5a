add_executable(bench_orders orders.cpp)
add_executable(bench_insert_loop insert_loop.cpp)
target_link_libraries(bench_orders PRIVATE fmt::fmt)
target_link_libraries(bench_insert_loop PRIVATE SQLite::SQLite3)
