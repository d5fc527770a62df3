# A .mod file suits only the compiler that made it, so the source is installed too.
install(FILES tare.f90 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tare)

if(NOT TARE_FORTRAN)
  add_custom_target(tare_fortran_source SOURCES tare.f90)
  return()
endif()

set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
add_library(tare_fortran STATIC tare.f90)
add_library(tare::tare_fortran ALIAS tare_fortran)
set_target_properties(tare_fortran PROPERTIES
  Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)
target_include_directories(tare_fortran INTERFACE
  $<BUILD_INTERFACE:${modules}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tare>)
target_compile_options(tare_fortran PRIVATE
  "$<$<Fortran_COMPILER_ID:GNU>:-std=f2008;-Wall;-Wextra>")
target_link_libraries(tare_fortran PUBLIC tare)

install(TARGETS tare_fortran EXPORT tare-targets)
install(FILES ${modules}/tare.mod DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tare)
