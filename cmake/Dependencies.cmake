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
  find_library(TARE_LIBIBERTY iberty REQUIRED)  # demangles Rust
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
