add_executable(cases_example cases/cases.cpp)
target_link_libraries(cases_example PRIVATE pawl::pawl)
add_executable(acks_example acks/produce.cpp)
target_link_libraries(acks_example PRIVATE pawl::pawl)
