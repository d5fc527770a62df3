/* Rank 0 answers late. Each rank prints its time: rank 0 its delay, the others their call's. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, size;
  char question = 0, answer = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Barrier(MPI_COMM_WORLD);
  /* The delay begins only once all are waiting, however they are scheduled. */
  for (int other = 1; rank == 0 && other < size; other++)
    MPI_Recv(&question, 1, MPI_CHAR, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  double start = MPI_Wtime();
  if (rank == 0) {
    usleep(300000);
  } else {
    MPI_Sendrecv(&question, 1, MPI_CHAR, 0, 0, &answer, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
  double seconds = MPI_Wtime() - start;
  for (int other = 1; rank == 0 && other < size; other++)
    MPI_Send(&answer, 1, MPI_CHAR, other, 0, MPI_COMM_WORLD);
  printf("%d %.9f\n", rank, seconds);
  return MPI_Finalize();
}
