# One libpapi for each version of PAPI. Only the files in versioned/ may use what differs between
# versions (see TARE_PAPI_ABI in papi.h). They are compiled for each, and the others once.

file(GLOB_RECURSE shared_sources CONFIGURE_DEPENDS *.c)
file(GLOB versioned_sources CONFIGURE_DEPENDS versioned/*.c)
file(GLOB redirect_sources CONFIGURE_DEPENDS redirect/*.c)
file(GLOB archive_sources CONFIGURE_DEPENDS archive/*.c)
list(REMOVE_ITEM shared_sources ${versioned_sources} ${redirect_sources} ${archive_sources})

set(versions 6.0 7.0 7.1 7.2 7.3)
list(GET versions -1 newest)  # which papi.h describes by default, and -lpapi gives
set(papi_outdir ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tare-papi)
set(papi_libdir ${CMAKE_INSTALL_LIBDIR}/tare-papi)
set(papi_includedir ${CMAKE_INSTALL_INCLUDEDIR}/tare-papi)
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libpapi.map)

function(papi_compile target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_include_directories(${target} PUBLIC include PRIVATE .)
  target_compile_options(${target} PRIVATE
    -fno-lto -fno-common  # for the archive, whose names are made local
    -fno-plt -fno-semantic-interposition -Wmissing-prototypes
    -fno-strict-aliasing)  # PAPI has long long where tare has int64_t
  target_link_libraries(${target} PRIVATE tare Threads::Threads)
endfunction()

add_library(papi_shared OBJECT ${shared_sources})
papi_compile(papi_shared)
set_source_files_properties(calls/counting_fast.c high_level/marks.c PROPERTIES
  COMPILE_OPTIONS -fomit-frame-pointer)

# The targets are papi_600, and papi_700 to papi_703.
foreach(version ${versions})
  string(REPLACE . 0 abi ${version})
  set(library papi_${abi})
  add_library(${library} SHARED ${versioned_sources} $<TARGET_OBJECTS:papi_shared>)
  papi_compile(${library})
  target_compile_definitions(${library} PUBLIC TARE_PAPI_ABI=${abi})
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME papi SUFFIX .so.${version} LINK_DEPENDS ${version_script}
    LIBRARY_OUTPUT_DIRECTORY ${papi_outdir} BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN/..;$ORIGIN/../..")  # the second for when it is loaded from lib/
  target_link_options(${library} PRIVATE
    LINKER:--version-script=${version_script}
    LINKER:-z,nodelete LINKER:-z,now LINKER:-Bsymbolic-functions)  # as for libtare
  if(NOT TARE_SANITIZE)
    target_link_options(${library} PRIVATE LINKER:--no-undefined)
  endif()
  install(TARGETS ${library} LIBRARY DESTINATION ${papi_libdir})
endforeach()

# libpapi.a is libtare.a with one more object, so that -lpapi is enough, and a program that links
# libtare too still gets one copy. As there, the objects are joined so that hidden names can be
# local. The calls are weak, as programs bring their own for those that PAPI 6 removed.
add_library(papi_archived OBJECT ${versioned_sources} ${archive_sources})
papi_compile(papi_archived)
set(archive ${papi_outdir}/libpapi.a)
set(objects $<TARGET_OBJECTS:papi_shared> $<TARGET_OBJECTS:papi_archived>)
separate_arguments(machine_flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
list(FILTER machine_flags INCLUDE REGEX "^(-m|--target=)")
add_custom_command(OUTPUT ${archive} COMMAND_EXPAND_LISTS VERBATIM
  COMMAND ${CMAKE_C_COMPILER} ${machine_flags} -r -nostdlib -o papi.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard -W PAPI* -W papif_* papi.o
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:tare_static> ${archive}
  COMMAND ${CMAKE_AR} rs ${archive} papi.o
  COMMAND ${CMAKE_OBJCOPY} --strip-debug ${archive}  # which is in libtare.a, and is most of its size
  DEPENDS tare_static papi_shared papi_archived ${objects})
add_custom_target(papi_archive ALL DEPENDS ${archive})
install(FILES ${archive} DESTINATION ${papi_libdir})

set(fortran_includes fpapi.h f77papi.h f90papi.h)
list(TRANSFORM fortran_includes PREPEND ${papi_outdir}/include/)
add_custom_command(OUTPUT ${fortran_includes}
  COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_C_COMPILER} -DOUT=${papi_outdir}/include
    -DHEADERS=${CMAKE_CURRENT_SOURCE_DIR}/include -P ${CMAKE_CURRENT_SOURCE_DIR}/fortran/includes.cmake
  DEPENDS fortran/includes.cmake include/papi.h include/papiStdEventDefs.h)
add_custom_target(papi_fortran_includes ALL DEPENDS ${fortran_includes})

include(Prefix.cmake)

# For `tare run --papi`. It is loaded into programs that have no sanitizer's runtime.
add_library(papi_redirect MODULE ${redirect_sources})
set_target_properties(papi_redirect PROPERTIES PREFIX "" OUTPUT_NAME redirect
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${papi_outdir})
target_compile_options(papi_redirect PRIVATE -fno-sanitize=all)
target_link_options(papi_redirect PRIVATE -fno-sanitize=all)
target_link_libraries(papi_redirect PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS papi_redirect LIBRARY DESTINATION ${papi_libdir})
