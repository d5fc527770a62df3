cmake_minimum_required(VERSION 3.22)
project(papi_client C)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR})
find_package(PAPI 7.3 EXACT REQUIRED)

add_executable(client ../../papi/count_pages.c)
target_include_directories(client PRIVATE ${PAPI_INCLUDE_DIR})
target_link_libraries(client PRIVATE ${PAPI_LIBRARY} ${CMAKE_DL_LIBS})
