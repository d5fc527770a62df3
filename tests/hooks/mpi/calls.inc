  integer :: rank, error, values(6), arrived(6), length

  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  values = rank + 1
  ! The second type may well get the handle of the first.
  do length = 2, 3
    call MPI_Type_contiguous(length, MPI_INTEGER, row, error)
    call MPI_Type_commit(row, error)
    call MPI_Irecv(arrived, 5, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request, error)
    call MPI_Send(values, 1, row, 1 - rank, 0, MPI_COMM_WORLD, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call MPI_Type_free(row, error)
  end do
  call MPI_Send(values, 5, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, error)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values, 3, MPI_INTEGER, &
                     MPI_COMM_WORLD, error)
  if (any(values /= [1, 1, 1, 2, 2, 2])) stop 1
  call MPI_Barrier(MPI_COMM_WORLD, error)
