# tare_sim is libtare on a simulated x86 PMU: the shipped objects, with model/ for a kernel.

file(GLOB model_sources CONFIGURE_DEPENDS model/*.cpp)
set(host_syscalls ${PROJECT_SOURCE_DIR}/src/kernel/syscalls.c)
add_library(tare_sim STATIC ${model_sources} ${host_syscalls} calls.c)
target_link_libraries(tare_sim PUBLIC tare_core)
target_link_options(tare_sim INTERFACE
  LINKER:--wrap=arch_prepare_user_reads LINKER:--wrap=event_stays_at_zero
  LINKER:--wrap=known_work_do)  # see model/syscalls.cpp
target_include_directories(tare_sim PUBLIC .)
set_target_properties(tare_sim PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(tare_sim PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
if(TARE_SANITIZE)
  target_compile_definitions(tare_sim PUBLIC TARE_SANITIZED)
endif()

set_source_files_properties(${host_syscalls} calls.c PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
foreach(call perf_open perf_read perf_ioctl perf_map perf_map_unread perf_map_alone perf_unmap perf_close read_file list_directory)
  set_property(SOURCE ${host_syscalls} APPEND PROPERTY COMPILE_DEFINITIONS sys_${call}=host_${call})
endforeach()

tare_add_test(sim_counters LIBS tare_sim SOURCES
  boundary_test.cpp
  ceilings_test.cpp
  counting_test.cpp
  failure_test.cpp
  model_test.cpp
  throttling_test.cpp)

# The command on a PMU that miscounts, for the test of the doctor in tests/cli.
if(TARGET tare_cli)
  get_target_property(command_libraries tare_cli LINK_LIBRARIES)
  list(REMOVE_ITEM command_libraries tare)
  add_executable(tare_on_sim command_machine.cpp $<TARGET_OBJECTS:tare_cli>)
  add_dependencies(tare_on_sim tare_cli)
  target_include_directories(tare_on_sim PRIVATE ${PROJECT_SOURCE_DIR}/cli)
  target_link_libraries(tare_on_sim PRIVATE tare_sim ${command_libraries})
  target_link_options(tare_on_sim PRIVATE LINKER:--wrap=tare_start)
endif()
tare_add_test(sim_names LIBS tare_sim SOURCES flops_test.cpp presets_test.cpp sysfs_test.cpp)
tare_add_test(sim_libpfm LIBS tare_sim SOURCES libpfm_test.cpp)
target_link_options(test_sim_libpfm PRIVATE LINKER:--wrap=getauxval)
tare_add_test(sim_sampling LIBS tare_sim SOURCES sampling_test.cpp)
