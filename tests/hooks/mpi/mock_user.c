/* Calls the mock MPI, as a program or as a plug-in. It fails if a result or errno is changed. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

int MPI_Init(int *, char ***), MPI_Start(int *), MPI_Request_free(int *);
int MPI_Send(const void *, int count, int type, int rank, int tag, int comm);
int MPI_Send_init(const void *, int count, int type, int rank, int tag, int comm, int *);
int MPI_Send_c(void) __attribute__((weak));

enum { THREADS = 4 };

static void *start_requests(void *unused) {
  int requests[1000];
  for (int i = 0; i < 1000; i++) MPI_Send_init(NULL, i, 1, 0, 0, 0, &requests[i]);
  for (int i = 0; i < 1000; i++) MPI_Start(&requests[i]), MPI_Request_free(&requests[i]);
  return unused;
}

int main(void) {
  errno = EINTR;
  if (MPI_Init(NULL, NULL) != 0 || errno != EINTR) return 1;
  if (MPI_Send(NULL, 1 << 30, 8, 0, 0, EPIPE) != 0 || errno != EPIPE) return 2;
  if (MPI_Send(NULL, 1, 8, 0, 42, EBADF) != 42 || errno != EBADF) return 3;
  if (MPI_Send_c) return 4;
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, start_requests, NULL);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  return 0;
}
