# Names all that a source install lacks in one message. pip fetches CMake, Ninja and nanobind.

set(lacking "")
set(debian_packages "")
set(fedora_packages "")
macro(tare_require found what debian fedora)
  if(NOT ${found})
    string(APPEND lacking "    ${what}\n")
    string(APPEND debian_packages " ${debian}")
    string(APPEND fedora_packages " ${fedora}")
  endif()
endmacro()

include(CheckLanguage)
if(NOT CMAKE_CXX_COMPILER)
  unset(CMAKE_CXX_COMPILER CACHE)  # look again, as one may have been installed since
  check_language(CXX)
endif()
tare_require(CMAKE_CXX_COMPILER "a C++17 compiler" g++ gcc-c++)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
endif()

find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
tare_require(Python_FOUND "Python's headers" python3-dev python3-devel)

set(without_command "")
if(TARE_BUILD_CLI)
  set(lacking_for_module "${lacking}")
  find_package(CLI11 CONFIG QUIET)
  tare_require(CLI11_FOUND CLI11 libcli11-dev cli11-devel)
  find_package(fmt CONFIG QUIET)
  tare_require(fmt_FOUND {fmt} libfmt-dev fmt-devel)
  find_package(nlohmann_json CONFIG QUIET)
  tare_require(nlohmann_json_FOUND nlohmann/json nlohmann-json3-dev json-devel)
  find_path(TARE_ELFUTILS_HEADERS elfutils/libdw.h)
  tare_require(TARE_ELFUTILS_HEADERS "elfutils' libdw" libdw-dev elfutils-devel)
  if(TARE_IBERTY)
    find_library(TARE_LIBIBERTY iberty)
    tare_require(TARE_LIBIBERTY libiberty libiberty-dev binutils-devel)
    if(NOT TARE_LIBIBERTY)
      string(APPEND without_command "  To do without libiberty and the names of Rust's functions, give pip\n"
        "    --config-settings=cmake.define.TARE_IBERTY=OFF\n")
    endif()
  endif()
  if(TARE_ZYDIS AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    find_path(TARE_ZYDIS_HEADERS Zydis/Disassembler.h)
    tare_require(TARE_ZYDIS_HEADERS "Zydis 4" libzydis-dev zydis-devel)
    if(NOT TARE_ZYDIS_HEADERS)
      string(APPEND without_command "  To do without Zydis and without probes on functions, give pip\n"
        "    --config-settings=cmake.define.TARE_ZYDIS=OFF\n")
    endif()
  endif()
  if(NOT lacking_for_module)
    string(APPEND without_command "  To do without them and without the tare command, give pip\n"
      "    --config-settings=cmake.define.TARE_BUILD_CLI=OFF\n")
  endif()
endif()

if(lacking)
  message(FATAL_ERROR "  Building tare from source needs these, which were not found:\n${lacking}"
    "  On Debian or Ubuntu:  sudo apt-get install${debian_packages}\n"
    "  On Fedora or RHEL:    sudo dnf install${fedora_packages}\n${without_command}")
endif()
