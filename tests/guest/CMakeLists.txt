tare_add_test(hardware_sets SOURCES
  access_test.cpp breaks_test.cpp exact_test.cpp forms_test.cpp owners_test.cpp parking_test.cpp
  scaling_test.cpp sharing_test.cpp)
tare_add_test(hardware_costs LIBS papi_703 tare SOURCES call_loops.c cost_test.cpp papi_loops.c)
tare_add_test(hardware_net SOURCES net_loops.c net_test.cpp)
tare_add_test(hardware_regions SOURCES
  region_loops.c region_test.cpp taring_test.cpp)
tare_add_test(setup_cost SOURCES call_loops.c setup_cost_test.cpp LIBS tare ${CMAKE_DL_LIBS})
tare_add_test(hardware_names SOURCES names_test.cpp)
tare_add_test(hardware_papi LIBS papi_703 tare SOURCES papi_test.cpp)

tare_add_test(mark_costs LIBS tare_core tare_syscalls SOURCES
  mark_cost_test.cpp mark_counts_test.cpp ../native/lone_collector.c)
tare_add_test(hardware_sampling SOURCES mark_loops.c sampling_test.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(tag_option -ffixed-x28)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  set(tag_option -ffixed-r15)  # which Clang lacks
endif()
if(tag_option)
  set_source_files_properties(mark_loops.c PROPERTIES COMPILE_OPTIONS ${tag_option})
  target_compile_definitions(test_hardware_sampling PRIVATE HAS_FIXED_REGISTER)
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  tare_add_test(hardware_x86 SOURCES
    emulated_pmu_test.cpp hybrid_test.cpp metrics_test.cpp precise_test.cpp watchdog_test.cpp
    x86_loops.c)
endif()

add_executable(privileged privileged.c)
target_link_libraries(privileged PRIVATE tare_static)
tare_add_test(users SOURCES users_test.cpp DEPENDS privileged CPUS 2)
