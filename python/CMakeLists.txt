find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_native PRIVATE tare)
if(TARGET nanobind-static)
  target_compile_options(nanobind-static PRIVATE -w)
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ${TARE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endif()
target_compile_options(_native PRIVATE -O2 -fno-plt)
target_link_options(_native PRIVATE LINKER:-z,now)  # no symbol is looked up in a measurement
set_target_properties(_native PROPERTIES
  INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}" UNITY_BUILD ${TARE_UNITY})
install(TARGETS _native LIBRARY DESTINATION .)

# A wheel holds no symbolic links, and a second copy of libtare could be loaded beside the first.
# So the one file has the soname, and -ltare finds a linker script.
set_property(TARGET tare PROPERTY VERSION)
file(GENERATE OUTPUT libtare.so CONTENT "INPUT($<TARGET_SONAME_FILE_NAME:tare>)\n")
install(CODE "file(REMOVE \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_LIBDIR}/libtare.so\")")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libtare.so TYPE LIB)

set(command "")
if(TARGET tare_cli)
  set(command $<TARGET_FILE:tare_cli>)
  # An RPATH, unlike a RUNPATH, also finds what the bundled libraries need in turn.
  target_link_options(tare_cli PRIVATE LINKER:--disable-new-dtags)
  set_property(TARGET tare_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}/tare-command")
endif()

find_library(TARE_LIBPFM libpfm.so.4)
if(NOT TARE_LIBPFM)
  message(WARNING "libpfm4 was not found, so the wheel will have its event names only on machines "
    "where it is installed. Debian's package is libpfm4, and Fedora's libpfm.")
endif()

install(FILES NOTICE DESTINATION licenses)
install(CODE "
  set(command \"${command}\")
  set(libiberty \"${TARE_LIBIBERTY}\")
  set(libpfm \"${TARE_LIBPFM}\")
  set(libdir \"${CMAKE_INSTALL_LIBDIR}\")
  set(nanobind \"${nanobind_DIR}/..\")
  set(CMAKE_OBJDUMP \"${CMAKE_OBJDUMP}\")")
install(SCRIPT Bundle.cmake)
