# The sources are compiled once. The system calls have an object library of their own, so that
# the simulated PMU can link tare_core with other ones.

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS *.c)
set(syscall_sources ${CMAKE_CURRENT_SOURCE_DIR}/kernel/syscalls.c)
list(REMOVE_ITEM core_sources ${syscall_sources})

# The kernel maps a library 64 KiB at a time, so the order of linking decides how much a program
# maps. What constructors run comes first, beside the dynamic linker's tables. Then comes what a set
# of generic events needs.
set(early_sources "")
foreach(pattern "regions/(process_identity|standard_streams)" sampling/marks support/.* kernel/.*
    "events/[a-z]*" "events/tables/(cores|generic|known_work|sole_core)"
    "events/name/(builder|counts|modifiers|numbered)" events/formulas/resolve
    "events/lists/(stuck_events|list)" counters/.*)
  set(matching ${core_sources})
  list(FILTER matching INCLUDE REGEX "/src/${pattern}\\.c$")
  list(APPEND early_sources ${matching})
endforeach()
list(PREPEND core_sources ${early_sources})
list(REMOVE_DUPLICATES core_sources)

include(Presets)
tare_embed_presets(${CMAKE_CURRENT_BINARY_DIR}/builtin_presets.c)
list(APPEND core_sources ${CMAKE_CURRENT_BINARY_DIR}/builtin_presets.c)

file(GLOB event_lists CONFIGURE_DEPENDS events/tables/lists/*.events events/tables/lists/*.def)
set(event_tables ${CMAKE_CURRENT_BINARY_DIR}/event_tables.inc)
set(embedder ${PROJECT_SOURCE_DIR}/cmake/EventTables.cmake)
add_custom_command(OUTPUT ${event_tables} DEPENDS ${event_lists} ${embedder} VERBATIM
  COMMAND ${CMAKE_COMMAND} -D LISTS=${CMAKE_CURRENT_SOURCE_DIR}/events/tables/lists
    -D OUTPUT=${event_tables} -P ${embedder})
set_source_files_properties(events/tables/vendor_table.c PROPERTIES
  OBJECT_DEPENDS ${event_tables} INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

set(system_libraries Threads::Threads ${CMAKE_DL_LIBS})

add_library(tare_core OBJECT ${core_sources})
add_library(tare_syscalls OBJECT ${syscall_sources})
foreach(objects tare_core tare_syscalls)
  set_target_properties(${objects} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_include_directories(${objects} PUBLIC ${PROJECT_SOURCE_DIR}/include .)
  target_compile_options(${objects} PRIVATE
    -fno-lto -fno-plt -fno-semantic-interposition -Wmissing-prototypes)
  target_link_libraries(${objects} PUBLIC ${system_libraries})
endforeach()

if(TARE_SANITIZE)
  set_source_files_properties(counters/state.c PROPERTIES COMPILE_DEFINITIONS TARE_CHECK_STATES)
endif()

# The hot calls make no calls of their own, so a frame would tell a profiler nothing.
set_source_files_properties(counters/fast.c counters/fast_reads.c regions/marks.c PROPERTIES
  COMPILE_OPTIONS -fomit-frame-pointer)

# On x86-64, a descriptor finds the thread's marker in two instructions, without __tls_get_addr.
include(CheckCCompilerFlag)
check_c_compiler_flag(-mtls-dialect=gnu2 TARE_HAS_TLS_DESCRIPTORS)
if(TARE_HAS_TLS_DESCRIPTORS)
  set_property(SOURCE regions/marks.c regions/progress.c sampling/marks.c APPEND PROPERTY
    COMPILE_OPTIONS -mtls-dialect=gnu2)
endif()

add_library(tare SHARED $<TARGET_OBJECTS:tare_syscalls> $<TARGET_OBJECTS:tare_core>)

# An archive keeps hidden names global, where they would clash with a program's own. Joining the
# objects into one lets them be local.
set(joined ${CMAKE_CURRENT_BINARY_DIR}/tare.o)
separate_arguments(machine_flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
list(FILTER machine_flags INCLUDE REGEX "^(-m|--target=)")
add_custom_command(OUTPUT ${joined} COMMAND_EXPAND_LISTS VERBATIM
  COMMAND ${CMAKE_C_COMPILER} ${machine_flags} -r -nostdlib -o ${joined}
    $<TARGET_OBJECTS:tare_core> $<TARGET_OBJECTS:tare_syscalls>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${joined}
  DEPENDS tare_core tare_syscalls $<TARGET_OBJECTS:tare_core> $<TARGET_OBJECTS:tare_syscalls>)
add_library(tare_static STATIC ${joined})
set_target_properties(tare_static PROPERTIES LINKER_LANGUAGE C)
target_link_options(tare_static INTERFACE LINKER:-z,nodelete)  # for a plugin; see below

foreach(library tare tare_static)
  add_library(tare::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tare)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE ${system_libraries})
endforeach()

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libtare.map)
set_target_properties(tare PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${version_script} INSTALL_RPATH "$ORIGIN"
  BUILD_WITH_INSTALL_RPATH ON)  # CMake's padding would have libpfm4 sought in the working directory
target_link_options(tare PRIVATE
  LINKER:--version-script=${version_script}
  LINKER:-z,nodelete  # thread-exit and fork handlers outlive a dlclose
  LINKER:-z,now       # no symbol is looked up in the middle of a measurement
  LINKER:-Bsymbolic-functions)
if(NOT TARE_SANITIZE)  # Clang leaves a sanitizer's symbols for the program to define
  target_link_options(tare PRIVATE LINKER:--no-undefined)
  # Loading and exit would each map the far end of the code: for libc's pthread_atfork stub, unless
  # that is linked first, and for the empty _fini.
  target_link_options(tare PRIVATE LINKER:--undefined=pthread_atfork -lc LINKER:-fini=none)
endif()
