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

# The command's readers of a recorded program's files, built without the rest of the command.
set(cli ${PROJECT_SOURCE_DIR}/cli)
add_executable(fuzz_perf_map perf_map.cpp
  ${cli}/record/naming/perf_map.cpp ${cli}/record/naming/map_history.cpp)
add_executable(fuzz_elf_file elf_file.cpp)
foreach(part debug_search demangle elf_file file_functions inlined_calls source_lines symbol_table)
  target_sources(fuzz_elf_file PRIVATE ${cli}/profile/names/${part}.cpp)
endforeach()
target_link_libraries(fuzz_elf_file PRIVATE dw elf iberty)
target_compile_definitions(fuzz_elf_file PRIVATE TARE_HAS_LIBIBERTY)
foreach(fuzzer fuzz_perf_map fuzz_elf_file)
  set_target_properties(${fuzzer} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${fuzzer} PRIVATE ${cli} ${PROJECT_SOURCE_DIR}/include)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${fuzzer})
endforeach()

foreach(fuzzer fuzz_names fuzz_formula fuzz_preset_file)
  target_sources(${fuzzer} PRIVATE rationed_advice.c)
  target_link_options(${fuzzer} PRIVATE LINKER:--wrap=nearest_names,--wrap=libpfm_explain_absence)
endforeach()

# Tracing the comparisons of these table searches would take most of the time. Dictionaries give
# the fuzzers the tables' words instead.
foreach(file events/tables/presets.c events/tables/preset_chain.c events/tables/preset_lookup.c
    events/tables/generic.c events/tables/architectures.c events/tables/cpu_choice.c
    events/tables/vendor_table.c events/tables/inflate.c events/name/nearest.c
    events/name/listing.c events/name/libpfm.c support/slice.c)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/${file} TARGET_DIRECTORY tare_core
    APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
endforeach()
