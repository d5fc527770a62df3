# One libpapi for each version of PAPI. Only the files in versioned/ may use what differs between
# versions (see TARE_PAPI_ABI in papi.h). They are compiled for each, and the others once.

file(GLOB_RECURSE shared_sources CONFIGURE_DEPENDS *.c)
file(GLOB versioned_sources CONFIGURE_DEPENDS versioned/*.c)
file(GLOB redirect_sources CONFIGURE_DEPENDS redirect/*.c)
list(REMOVE_ITEM shared_sources ${versioned_sources} ${redirect_sources})

set(papi_libdir ${CMAKE_INSTALL_LIBDIR}/tare-papi)
set(papi_includedir ${CMAKE_INSTALL_INCLUDEDIR}/tare-papi)
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libpapi.map)

function(papi_compile target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_include_directories(${target} PUBLIC include PRIVATE .)
  target_compile_options(${target} PRIVATE
    -fno-plt -fno-semantic-interposition -Wmissing-prototypes
    -fno-strict-aliasing)  # PAPI has long long where tare has int64_t
  target_link_libraries(${target} PRIVATE tare Threads::Threads m)
endfunction()

add_library(papi_shared OBJECT ${shared_sources})
papi_compile(papi_shared)
set_source_files_properties(calls/counting_fast.c high_level/marks.c PROPERTIES
  COMPILE_OPTIONS -fomit-frame-pointer)

# The targets are papi_600, papi_700, papi_701 and papi_702.
foreach(version 6.0 7.0 7.1 7.2)
  string(REPLACE . 0 abi ${version})
  set(library papi_${abi})
  add_library(${library} SHARED ${versioned_sources} $<TARGET_OBJECTS:papi_shared>)
  papi_compile(${library})
  target_compile_definitions(${library} PUBLIC TARE_PAPI_ABI=${abi})
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME papi SUFFIX .so.${version} LINK_DEPENDS ${version_script}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tare-papi
    INSTALL_RPATH "$ORIGIN/..")
  target_link_options(${library} PRIVATE
    LINKER:--version-script=${version_script}
    LINKER:-z,nodelete LINKER:-z,now LINKER:-Bsymbolic-functions)  # as for libtare
  if(NOT TARE_SANITIZE)
    target_link_options(${library} PRIVATE LINKER:--no-undefined)
  endif()
  install(TARGETS ${library} LIBRARY DESTINATION ${papi_libdir})
endforeach()

# -lpapi gives the version that papi.h describes by default.
set(link ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tare-papi/libpapi.so)
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tare-papi)
file(CREATE_LINK libpapi.so.7.2 ${link} SYMBOLIC)
install(FILES ${link} DESTINATION ${papi_libdir})
install(DIRECTORY include/ DESTINATION ${papi_includedir})

file(RELATIVE_PATH papi_lib_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/tare-papi ${CMAKE_INSTALL_FULL_INCLUDEDIR}/tare-papi)
configure_file(papi.pc.in papi.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/papi.pc DESTINATION ${papi_libdir}/pkgconfig)

set(fortran_includes fpapi.h f77papi.h f90papi.h)
list(TRANSFORM fortran_includes PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(OUTPUT ${fortran_includes}
  COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_C_COMPILER} -DOUT=${CMAKE_CURRENT_BINARY_DIR}
    -DHEADERS=${CMAKE_CURRENT_SOURCE_DIR}/include -P ${CMAKE_CURRENT_SOURCE_DIR}/fortran/includes.cmake
  DEPENDS fortran/includes.cmake include/papi.h include/papiStdEventDefs.h)
add_custom_target(papi_fortran_includes ALL DEPENDS ${fortran_includes})
install(FILES ${fortran_includes} DESTINATION ${papi_includedir})

# For `tare run --papi`. It is loaded into programs that have no sanitizer's runtime.
add_library(papi_redirect MODULE ${redirect_sources})
set_target_properties(papi_redirect PROPERTIES PREFIX "" OUTPUT_NAME redirect
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tare-papi)
target_compile_options(papi_redirect PRIVATE -fno-sanitize=all)
target_link_options(papi_redirect PRIVATE -fno-sanitize=all)
target_link_libraries(papi_redirect PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS papi_redirect LIBRARY DESTINATION ${papi_libdir})
