# A user's project: with TARE_SOURCE it holds tare as a subproject, and otherwise finds it.
cmake_minimum_required(VERSION 3.22)
project(user C)

if(TARE_SOURCE)
  add_subdirectory(${TARE_SOURCE} tare EXCLUDE_FROM_ALL)
else()
  find_package(tare 0.1 REQUIRED)
endif()

foreach(library tare tare_static)
  add_executable(with_${library} touch_pages.c)
  target_link_libraries(with_${library} tare::${library})
endforeach()
