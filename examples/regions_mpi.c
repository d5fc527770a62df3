/* An MPI and OpenMP program in which rank 2 has three times the others' work. To find that:
 *
 *   OMP_NUM_THREADS=2 tare run --by rank -- mpirun -n 4 ./regions_mpi */
#include <mpi.h>
#include <stdio.h>
#include <tare/region.h>

enum { STEPS = 5, BLOCKS = 8, TERMS_IN_BLOCK = 1000000, OVERLOADED_RANK = 2 };

static double sum_block(int block) {
  double sum = 0, first = (double)block * TERMS_IN_BLOCK + 1;
  for (int i = 0; i < TERMS_IN_BLOCK; i++) sum += 1 / ((first + i) * (first + i));
  return sum;
}

int main(int argc, char **argv) {
  int rank, threading;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int blocks = rank == OVERLOADED_RANK ? 3 * BLOCKS : BLOCKS;
  double total = 0;

  for (int step = 0; step < STEPS; step++) {
    double sum = 0;
    /* Each thread has regions of its own, so the marks go inside the parallel part. */
#pragma omp parallel reduction(+ : sum)
    {
      tare_region_begin("compute");
#pragma omp for schedule(static) nowait
      for (int block = 0; block < blocks; block++) sum += sum_block(block);
      tare_region_end("compute");
    }

    tare_region_begin("exchange");
    MPI_Allreduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    tare_region_end("exchange");
  }

  if (rank == 0) printf("total %.6f\n", total);
  return MPI_Finalize();
}
