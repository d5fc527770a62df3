# A user's project with Google Benchmark.
cmake_minimum_required(VERSION 3.22)
project(user CXX)

find_package(benchmark REQUIRED)
find_package(tare 0.1 REQUIRED)

add_executable(pages pages.cpp main.cpp)
target_link_libraries(pages benchmark::benchmark tare::tare)
