! For two ranks. BINDING is 1 for mpif.h, 2 for `use mpi` and 3 for `use mpi_f08`.
program calls
#if BINDING == 3
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
#elif BINDING == 2
  use mpi
  implicit none
  integer :: request
#else
  implicit none
  include 'mpif.h'
  integer :: request
#endif
  integer :: rank, error, values(6), arrived(6)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  values = rank + 1
  call MPI_Irecv(arrived, 5, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request, error)
  call MPI_Send(values, 5, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, error)
  call MPI_Send(values, 5, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values, 3, MPI_INTEGER, &
                     MPI_COMM_WORLD, error)
  if (any(values /= [1, 1, 1, 2, 2, 2])) stop 1
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end
