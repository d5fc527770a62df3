# tare_add_test(NAME SOURCES file... [LIBS target...] [DEPENDS target...] [CPUS n] [NOT_FOR_TSAN])
#
# Builds the GoogleTest program bin/test_NAME, in the tier that its directory under tests/ names.
# LIBS defaults to the shared library. DEPENDS names what the test runs or loads.
# To compile quickly, the C++ sources are joined into one unit and are not optimised.
# C sources are compiled one by one, at -O2.
# CPUS is for tests/guest, where programs that ask for the same number share one boot.
# NOT_FOR_TSAN leaves it out of the build with ThreadSanitizer, which could find nothing in it.
function(tare_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg NOT_FOR_TSAN CPUS "SOURCES;LIBS;DEPENDS")
  file(RELATIVE_PATH directory ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR})
  string(REGEX MATCH "^[^/]+" tier ${directory})
  if(NOT arg_LIBS)
    set(arg_LIBS tare)
  endif()
  if(NOT arg_CPUS)
    set(arg_CPUS 1)
  endif()

  set(target test_${name})
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBS} GTest::gmock_main Threads::Threads)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  list(FILTER arg_SOURCES INCLUDE REGEX "\\.c$")
  set_source_files_properties(${arg_SOURCES} PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  target_precompile_headers(${target} REUSE_FROM test_headers)
  if(arg_DEPENDS)
    add_dependencies(${target} ${arg_DEPENDS})
  endif()

  if(arg_NOT_FOR_TSAN AND TARE_SANITIZE STREQUAL thread)
    return()
  endif()
  add_dependencies(tests_${tier} ${target})
  set_property(GLOBAL APPEND_STRING PROPERTY TARE_TEST_PROGRAMS "${tier} ${target} ${arg_CPUS}\n")
endfunction()

add_custom_target(tests_native)
add_custom_target(tests_sim)
add_custom_target(tests_guest)

# GoogleTest's headers take as long to compile as a program's tests, so that is done once.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(test_headers OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_headers PRIVATE GTest::gmock_main Threads::Threads)
target_compile_options(test_headers PRIVATE -O0)
target_precompile_headers(test_headers PRIVATE <gmock/gmock.h> <random> <thread>)

include_directories(${CMAKE_CURRENT_SOURCE_DIR})
if(CMAKE_CROSSCOMPILING)
  tare_add_directory(native EXCLUDE_FROM_ALL)
  tare_add_directory(guest)
else()
  tare_add_directory(native)
  tare_add_directory(fuzz)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    tare_add_directory(sim)
  endif()
  # The test driver asks for these for the x86 guests, and on a host that has a PMU.
  tare_add_directory(guest EXCLUDE_FROM_ALL)
endif()

# The list from which tools/run_tests.py finds the programs.
get_property(programs GLOBAL PROPERTY TARE_TEST_PROGRAMS)
file(WRITE ${PROJECT_BINARY_DIR}/test-programs.txt "${programs}")
