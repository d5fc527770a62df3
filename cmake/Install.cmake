# Installs the library and the command, with descriptions for CMake and pkg-config.

include(CMakePackageConfigHelpers)

install(TARGETS tare tare_static EXPORT tare-targets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tare TYPE INCLUDE)
if(TARGET tare_cli)
  # An RPATH, unlike a RUNPATH, also finds what the libraries bundled in a stage need in turn.
  if(CMAKE_CROSSCOMPILING)
    target_link_options(tare_cli PRIVATE LINKER:--disable-new-dtags)
  endif()
  install(TARGETS tare_cli)
endif()

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/tare)
install(EXPORT tare-targets NAMESPACE tare:: DESTINATION ${package_directory})
write_basic_package_version_file(tare-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/tare-config.cmake ${PROJECT_BINARY_DIR}/tare-config-version.cmake
  DESTINATION ${package_directory})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tare.pc.in tare.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tare.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Everything that is installed, so that a stage need not wait for the tests to compile.
add_custom_target(product)
foreach(directory src papi hooks fortran cli)
  get_property(added DIRECTORY PROPERTY SUBDIRECTORIES)
  if(${PROJECT_SOURCE_DIR}/${directory} IN_LIST added)
    get_property(targets DIRECTORY ${directory} PROPERTY BUILDSYSTEM_TARGETS)
    foreach(target ${targets})
      add_dependencies(product ${target})
    endforeach()
  endif()
endforeach()

# A parent project has its own manual and packages.
if(PROJECT_IS_TOP_LEVEL)
  include(Manual)
endif()
if(SKBUILD)
  install(FILES src/events/tables/lists/CREDITS DESTINATION licenses)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  install(FILES LICENSE README.md ARCHITECTURE.md CONTRIBUTING.md TYPE DOC)
  install(FILES src/events/tables/lists/CREDITS TYPE DOC)
  install(DIRECTORY docs TYPE DOC)
  include(Deb)
endif()
