# tools/bench runs every program named bench_NAME.
foreach(name instructions read_cost region_cost)
  add_executable(bench_${name} ${name}.c)
  target_link_libraries(bench_${name} PRIVATE tare ${CMAKE_DL_LIBS})
endforeach()

if(TARGET tare_cli)
  add_executable(bench_commands commands.c)
  add_dependencies(bench_commands tare_cli)
  add_executable(bench_report report.c)
  target_link_libraries(bench_report PRIVATE tare)
  add_dependencies(bench_report tare_cli)
endif()
