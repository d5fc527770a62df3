file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

# CLI11 takes several times as long to compile when optimised, and runs once. Its file is linked
# last so that templates it shares with other files are taken from those.
set(parser ${CMAKE_CURRENT_SOURCE_DIR}/support/command_line.cpp)
list(REMOVE_ITEM sources ${parser})
set_source_files_properties(${parser} PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE")

add_executable(tare_cli ${sources} ${parser})
set_target_properties(tare_cli PROPERTIES OUTPUT_NAME tare)
target_include_directories(tare_cli PRIVATE .)
target_link_libraries(tare_cli PRIVATE
  tare CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS}
  ${TARE_LIBDW} ${TARE_LIBELF} tare_demangler
  $<$<AND:$<CXX_COMPILER_ID:GNU>,$<VERSION_LESS:$<CXX_COMPILER_VERSION>,9>>:stdc++fs>)
if(TARGET tare_zydis)
  target_link_libraries(tare_cli PRIVATE tare_zydis)
endif()
target_include_directories(tare_cli SYSTEM PRIVATE ${TARE_ELFUTILS_HEADERS})

if(TARE_UNITY)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    # Clang's static analyser reads the included sources only of a file with this in its name.
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP UnifiedSource_${folder})
  endforeach()
  set_target_properties(tare_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
else()
  target_precompile_headers(tare_cli PRIVATE <algorithm> <cmath> <filesystem> <fmt/format.h>
    <fstream> <functional> <map> <memory> <optional> <set> <string> <unordered_map> <vector>)
  set_source_files_properties(${parser} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()

# The emulated machine has no {fmt}, and runs the build tree's bin/ and lib/ as they are.
if(TARE_ARM64_LIBRARIES)
  file(COPY ${TARE_ARM64_LIBRARIES}/libfmt.so
    DESTINATION ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} FOLLOW_SYMLINK_CHAIN)
  target_link_libraries(tare_cli PRIVATE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libfmt.so)
else()
  target_link_libraries(tare_cli PRIVATE fmt::fmt)
endif()
