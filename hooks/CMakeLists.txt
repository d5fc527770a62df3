# The libraries that `tare run --auto` and `--likwid` load into a program. They use the public API.

set(hooks_libdir ${CMAKE_INSTALL_LIBDIR}/tare-hooks)

# Builds lib/tare-hooks/NAME.so, as the target hook_NAME. It exports only what is marked visible.
function(tare_add_hook name)
  add_library(hook_${name} MODULE ${ARGN})
  set_target_properties(hook_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/.."
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tare-hooks)
  target_include_directories(hook_${name} PRIVATE ${PROJECT_SOURCE_DIR}/hooks)
  target_compile_options(hook_${name} PRIVATE -fno-plt -fno-semantic-interposition)
  target_link_libraries(hook_${name} PRIVATE tare Threads::Threads ${CMAKE_DL_LIBS})
  install(TARGETS hook_${name} LIBRARY DESTINATION ${hooks_libdir})
endfunction()

# Included, so that their targets belong to this folder.
file(GLOB hooks CONFIGURE_DEPENDS */hook.cmake)
foreach(hook ${hooks})
  include(${hook})
endforeach()
