# Third-party libraries, found once so that every directory sees the same targets.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

if(TARE_BUILD_CLI)
  find_package(CLI11 CONFIG REQUIRED)          # CLI11::CLI11
  find_package(fmt CONFIG REQUIRED)            # fmt::fmt
  find_package(nlohmann_json CONFIG REQUIRED)  # nlohmann_json::nlohmann_json
  find_path(TARE_ELFUTILS_HEADERS elfutils/libdw.h REQUIRED)
  find_library(TARE_LIBDW dw REQUIRED)
  find_library(TARE_LIBELF elf REQUIRED)
  add_library(tare_demangler INTERFACE IMPORTED)
  if(TARE_IBERTY)
    find_library(TARE_LIBIBERTY iberty)
    if(TARE_LIBIBERTY)
      include(CheckLibraryExists)
      check_library_exists(${TARE_LIBIBERTY} rust_demangle_callback "" TARE_LIBIBERTY_KNOWS_RUST)
    endif()
    if(NOT TARE_LIBIBERTY_KNOWS_RUST)
      unset(TARE_LIBIBERTY_KNOWS_RUST CACHE)  # look again next time
      message(FATAL_ERROR "libiberty of binutils 2.34 or later was not found. Install it (Debian's "
        "libiberty-dev), or give -DTARE_IBERTY=OFF and do without the names of Rust's functions.")
    endif()
    target_compile_definitions(tare_demangler INTERFACE TARE_HAS_LIBIBERTY)
    target_link_libraries(tare_demangler INTERFACE ${TARE_LIBIBERTY})
  else()
    # In this order, only the demangler comes from the archive.
    target_link_libraries(tare_demangler INTERFACE stdc++ supc++)
  endif()
  if(TARE_ZYDIS AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    # It finds a function's returns, to probe them. This header is new in version 4.
    find_path(TARE_ZYDIS_HEADERS Zydis/Disassembler.h)
    find_library(TARE_LIBZYDIS Zydis)
    if(NOT TARE_ZYDIS_HEADERS OR NOT TARE_LIBZYDIS)
      message(FATAL_ERROR "Zydis 4 was not found. Install it (Debian's libzydis-dev), or give "
        "-DTARE_ZYDIS=OFF and do without `tare record --request FILE:FUNCTION`.")
    endif()
    add_library(tare_zydis INTERFACE IMPORTED)
    target_compile_definitions(tare_zydis INTERFACE TARE_HAS_ZYDIS)
    target_include_directories(tare_zydis INTERFACE ${TARE_ZYDIS_HEADERS})
    target_link_libraries(tare_zydis INTERFACE ${TARE_LIBZYDIS})
  endif()
endif()

if(TARE_BUILD_TESTS)
  find_package(GTest CONFIG REQUIRED)          # GTest::gtest, GTest::gmock
endif()
