! For two ranks. It makes the same calls through each of Fortran's three bindings.
subroutine by_header
  implicit none
  include 'mpif.h'
  integer :: request, row
#include "calls.inc"
end

subroutine by_module
  use mpi
  implicit none
  integer :: request, row
#include "calls.inc"
end

subroutine by_module_of_2008
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
  type(MPI_Datatype) :: row
#include "calls.inc"
end

program calls
  use mpi_f08
  call MPI_Init
  call by_header
  call by_module
  call by_module_of_2008
  call MPI_Finalize
end
