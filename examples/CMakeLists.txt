add_executable(cases_example cases/cases.cpp)
target_link_libraries(cases_example PRIVATE pawl::pawl)
