foreach(example count matmul regions)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE tare)
endforeach()

add_executable(kv_server kv_server.c)
target_link_libraries(kv_server PRIVATE tare Threads::Threads)
target_compile_options(kv_server PRIVATE -fno-omit-frame-pointer)  # for `tare record -g`

if(CMAKE_CXX_COMPILER_LOADED)
  add_executable(regions_cpp regions.cpp)
  target_link_libraries(regions_cpp PRIVATE tare)
endif()

if(TARGET tare_fortran)
  add_executable(regions_fortran regions.f90)
  target_link_libraries(regions_fortran PRIVATE tare_fortran)
endif()

if(TARE_BUILD_CLI AND NOT CMAKE_CROSSCOMPILING)
  find_package(OpenMP QUIET COMPONENTS C)
  if(OpenMP_C_FOUND)
    find_package(MPI QUIET COMPONENTS C)
  endif()
  if(MPI_C_FOUND)
    add_executable(regions_mpi regions_mpi.c)
    target_link_libraries(regions_mpi PRIVATE tare MPI::MPI_C OpenMP::OpenMP_C)
  endif()
endif()
