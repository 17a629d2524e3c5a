# Builds the example as a project of its own, against an installed Pawl.
cmake_minimum_required(VERSION 3.25)
project(cases LANGUAGES CXX)

find_package(pawl REQUIRED)
add_executable(cases cases.cpp)
target_link_libraries(cases PRIVATE pawl::pawl)
