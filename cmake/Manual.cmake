# Manual pages and shell completion, made from the headers and the command's help.

find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "Manual pages and shell completion are left out: they need Python 3.9")
  return()
endif()

set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB inputs CONFIGURE_DEPENDS include/tare/* packaging/*.py packaging/completion/*)
set(command "")
if(TARGET tare_cli AND NOT CMAKE_CROSSCOMPILING AND NOT TARE_SANITIZE)
  set(command --command $<TARGET_FILE:tare_cli>)
  list(APPEND inputs tare_cli)
endif()
set(package "")
if(TARE_BUILD_PYTHON)
  set(package --package ${PROJECT_SOURCE_DIR}/python/tare)
  list(APPEND inputs python/tare/plot/__init__.py python/tare/plot/options.py)
endif()

add_custom_command(OUTPUT ${generated}/man/man3/tare.3
  COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/packaging/generate.py
    ${command} ${package}
    --version ${PROJECT_VERSION} --headers ${PROJECT_SOURCE_DIR}/include/tare --output ${generated}
  DEPENDS ${inputs} VERBATIM)
add_custom_target(tare_manual ALL DEPENDS ${generated}/man/man3/tare.3)
add_dependencies(product tare_manual)

if(SKBUILD)  # man and the shells look in share/ beside the bin/ that pip puts the commands in
  install(DIRECTORY ${generated}/man ${generated}/completion/ DESTINATION ${SKBUILD_DATA_DIR}/share)
else()
  install(DIRECTORY ${generated}/man/ TYPE MAN)
  install(DIRECTORY ${generated}/completion/ TYPE DATA)
endif()
