/* As much of an MPI as the hook needs, with MPICH's constants. MOCK_VERSION is its name. A type's
 * handle is its size. */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define CALL(name, ...)                                                    \
  int MPI_##name(__VA_ARGS__) __attribute__((weak, alias("PMPI_" #name))); \
  int PMPI_##name(__VA_ARGS__)
#define NEVER_ASKED(name) \
  int PMPI_##name(void) { \
    abort();              \
  }

int PMPI_Get_library_version(char *text, int *length) {
  const char *version = getenv("MOCK_VERSION");
  *length = (int)strlen(strcpy(text, version ? version : "MPICH Version:\t3.0\n"));
  return 0;
}

int PMPI_Abi_get_version(int *major, int *minor) {
  *major = *minor = getenv("MOCK_STANDARD_ABI") ? 1 : -1;
  return 0;
}

int PMPI_Type_size_x(int type, int64_t *size) {
  errno = EDOM;
  *size = type;
  return 0;
}

NEVER_ASKED(Comm_rank)
NEVER_ASKED(Comm_size)
NEVER_ASKED(Comm_remote_size)
NEVER_ASKED(Comm_test_inter)
NEVER_ASKED(Topo_test)
NEVER_ASKED(Cartdim_get)
NEVER_ASKED(Cart_shift)
NEVER_ASKED(Graph_neighbors_count)
NEVER_ASKED(Dist_graph_neighbors_count)
NEVER_ASKED(Dist_graph_neighbors)

CALL(Init, int *argc, char ***argv) {
  return errno != EINTR;
}

/* Returns the tag, and leaves the communicator in errno. */
CALL(Send, const void *buffer, int count, int type, int rank, int tag, int comm) {
  errno = comm;
  return tag;
}

/* Takes an error handler in place of a communicator. */
CALL(Barrier, void (*handler)(void)) {
  handler();
  return 0;
}

CALL(Send_init, const void *buffer, int count, int type, int rank, int tag, int comm,
     int *request) {
  static int handles;
  *request = __atomic_add_fetch(&handles, 1, __ATOMIC_RELAXED);
  return 0;
}

CALL(Start, int *request) {
  return 0;
}

CALL(Request_free, int *request) {
  return *request = 0;
}
