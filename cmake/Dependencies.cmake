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
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    find_library(TARE_LIBZYDIS Zydis REQUIRED)  # finds a function's returns, to probe them
  endif()
endif()

if(TARE_BUILD_TESTS)
  find_package(GTest CONFIG REQUIRED)          # GTest::gtest, GTest::gmock
endif()
