# Compiler flags and the build tree's layout, for every target.

include(GNUInstallDirs)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the installed layout, and both can be moved, as into the emulated machine.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

find_program(TARE_CCACHE ccache)
if(TARE_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_C_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER ${TARE_CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${TARE_CCACHE})
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wundef;-Wformat=2;-Wno-format-nonliteral>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>"
  # Full debug information for C++ templates doubles the size and much of the time of a build.
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:RelWithDebInfo>>:-g1>"
  # GCC notes on arm64 an ABI change from 2020 wherever a std::pair is passed by value.
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-psabi>")
if(TARE_WERROR)
  add_compile_options(-Werror)
endif()

if(TARE_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${TARE_SANITIZE};-fno-sanitize-recover=all>"
    -fno-omit-frame-pointer)
  # In C++ these checks, inline ones and line tables would double the time to compile. A bad pointer
  # still faults, and a report still names the functions.
  if(TARE_SANITIZE MATCHES address)
    set(quicker -fno-sanitize=null,alignment,vptr,function,object-size
      -fsanitize-address-outline-instrumentation -g0)
    add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang>:${quicker}>")
  endif()
  add_link_options("$<$<LINK_LANGUAGE:C,CXX>:-fsanitize=${TARE_SANITIZE}>")
endif()
