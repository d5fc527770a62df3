# The wrappers pass each argument as one 64-bit word.
if(CMAKE_SIZEOF_VOID_P EQUAL 8)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
  tare_add_hook(mpi ${sources})
  # An error handler in C++ may throw through a wrapper.
  target_compile_options(hook_mpi PRIVATE -fexceptions)
endif()
