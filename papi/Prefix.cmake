# Lays tare-papi/ out as PAPI's own installation prefix, in the build tree and when installed:
#
#   tare-papi/             the libraries, and pkgconfig/
#   tare-papi/lib/         links to those, and pkgconfig/
#   tare-papi/include/     the headers, which are in PREFIX/include/tare-papi too
#
# No folder is a link and none leads outside, so a wheel, which copies what links lead to, works.

function(papi_link name target)
  file(CREATE_LINK ${target} ${papi_outdir}/${name} SYMBOLIC)
  cmake_path(GET name PARENT_PATH folder)
  install(FILES ${papi_outdir}/${name} DESTINATION ${papi_libdir}/${folder})
endfunction()

function(papi_pkgconfig folder up_to_prefix)
  configure_file(papi.pc.in ${papi_outdir}/${folder}/papi.pc @ONLY)
  install(FILES ${papi_outdir}/${folder}/papi.pc DESTINATION ${papi_libdir}/${folder})
endfunction()

file(MAKE_DIRECTORY ${papi_outdir}/lib)
papi_link(libpapi.so libpapi.so.${newest})
papi_link(lib/libpapi.so libpapi.so.${newest})
papi_link(lib/libpapi.a ../libpapi.a)
foreach(version ${versions})
  papi_link(lib/libpapi.so.${version} ../libpapi.so.${version})
endforeach()

papi_pkgconfig(pkgconfig ..)
papi_pkgconfig(lib/pkgconfig ../..)

set(headers ${fortran_includes})
foreach(header papi.h papiStdEventDefs.h)
  configure_file(include/${header} ${papi_outdir}/include/${header} COPYONLY)
  list(APPEND headers ${papi_outdir}/include/${header})
endforeach()
install(FILES ${headers} DESTINATION ${papi_includedir})
install(FILES ${headers} DESTINATION ${papi_libdir}/include)

# PREFIX/lib/tare-papi is the one name to know, also where libraries go to lib64 or lib/TRIPLET.
if(NOT CMAKE_INSTALL_LIBDIR STREQUAL "lib" AND NOT IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
  file(RELATIVE_PATH from_lib /prefix/lib /prefix/${papi_libdir})
  file(CREATE_LINK ${from_lib} ${CMAKE_CURRENT_BINARY_DIR}/tare-papi SYMBOLIC)
  install(CODE "
    if(NOT IS_DIRECTORY \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/tare-papi\")
      file(INSTALL \"${CMAKE_CURRENT_BINARY_DIR}/tare-papi\" TYPE FILE
        DESTINATION \"\${CMAKE_INSTALL_PREFIX}/lib\")
    endif()")
endif()
