# libFuzzer programs, for a Clang build whose TARE_SANITIZE includes fuzzer-no-link.
if(NOT TARE_SANITIZE MATCHES fuzzer)
  return()
endif()

add_custom_target(fuzzers)
foreach(parser names formula preset_file region_file recording ring)
  add_executable(fuzz_${parser} entry.c checks.c region_checks.c sampling_checks.c)
  target_compile_definitions(fuzz_${parser} PRIVATE CHECK=check_${parser})
  target_include_directories(fuzz_${parser} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${parser} PRIVATE tare_core tare_syscalls)
  add_dependencies(fuzzers fuzz_${parser})
endforeach()
