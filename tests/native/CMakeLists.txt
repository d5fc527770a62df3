tare_add_test(sets SOURCES
  bad_input_test.cpp breaks_test.cpp calls_test.cpp fork_test.cpp lists_test.cpp options_test.cpp
  net_test.cpp scopes_test.cpp software_path_test.cpp threads_test.cpp)

tare_add_test(overflow NOT_FOR_TSAN SOURCES overflow_test.cpp signals_test.cpp)
tare_add_test(papi LIBS papi_703 tare SOURCES
  papi_bad_input_test.cpp papi_counting_test.cpp papi_information_test.cpp papi_overflow_test.cpp
  papi_stress_test.cpp papi_write_test.cpp)

# These call what the shared library hides.
tare_add_test(set_parts LIBS tare_core tare_syscalls SOURCES
  arithmetic_test.cpp encodings_test.cpp fault_sharing_test.cpp fixed_files_test.cpp
  firmware_test.cpp inflate_test.cpp libpfm_abi_check.c ring_test.cpp)

foreach(name one two)
  add_library(test_named_${name} MODULE named.c)
  target_compile_definitions(test_named_${name} PRIVATE NAME="${name}")
endforeach()
tare_add_test(regions DEPENDS test_named_one test_named_two SOURCES
  fault_ring_test.cpp region_file_test.cpp region_folds_test.cpp region_harm_test.cpp
  region_marks_test.cpp region_places_test.cpp region_restart_test.cpp)

tare_add_test(cpp_binding SOURCES cpp_binding_test.cpp)

tare_add_test(names SOURCES
  catalog_test.cpp formulas_test.cpp libpfm_sharing_test.cpp parser_properties_test.cpp preset_files_test.cpp
  vendor_lists_test.cpp ../fuzz/checks.c)

tare_add_test(sampling NOT_FOR_TSAN LIBS tare_core tare_syscalls SOURCES
  budget_test.cpp recording_test.cpp sampler_test.cpp
  recording_chunks_test.cpp ../fuzz/sampling_checks.c)
tare_add_test(marks LIBS tare_core tare_syscalls SOURCES
  foreign_marks_test.cpp lone_collector.c mark_rings_test.cpp mark_usage_test.cpp released_marks.c
  request_counts_test.cpp request_kinds_test.cpp request_marks_test.cpp)
tare_add_test(windows NOT_FOR_TSAN LIBS tare_core tare_syscalls SOURCES recording_window_test.cpp)
target_compile_definitions(test_sampling PRIVATE TARE_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
tare_add_test(recorder LIBS tare_core tare_syscalls SOURCES recorder_test.cpp waits_test.cpp)
tare_add_test(faults NOT_FOR_TSAN LIBS papi_703 tare SOURCES
  faults/faults_test.cpp faults/injector.c faults/known_work.c faults/papi_scenarios.c
  faults/scenarios.c)

add_library(test_plugin MODULE plugin.c)
target_link_libraries(test_plugin PRIVATE tare_static)
target_link_options(test_plugin PRIVATE LINKER:-Bsymbolic)  # its own copy, not the program's
tare_add_test(robustness DEPENDS test_plugin SOURCES
  descriptor_share_test.cpp descriptors_test.cpp seccomp_test.cpp shared_folder_test.cpp stress_test.cpp)

# The command's statistics need nothing else of it.
tare_add_test(inference NOT_FOR_TSAN SOURCES
  inference_test.cpp ../../cli/inference/batches.cpp ../../cli/inference/rounds.cpp)
target_include_directories(test_inference PRIVATE ${PROJECT_SOURCE_DIR}/cli)
