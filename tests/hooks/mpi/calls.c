/* For three ranks. Each call under test is alone in a region, whose name is the line, the call and
 * the bytes that this rank sends. Arguments that MPI ignores on a rank are invalid there. */
#include <mpi.h>
#include <stdio.h>
#include <tare/region.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#define WORLD MPI_COMM_WORLD
#define NO_TYPE MPI_DATATYPE_NULL
#define CHECK(fact) \
  if (!(fact)) fprintf(stderr, "line %d: %s\n", __LINE__, #fact), MPI_Abort(WORLD, 1)
#define CASE(name, bytes, succeeds, call)                                    \
  do {                                                                       \
    char label[80];                                                          \
    snprintf(label, sizeof label, "%d %s %d", __LINE__, name, (int)(bytes)); \
    tare_region_begin(label);                                                \
    CHECK(((call) == MPI_SUCCESS) == (succeeds));                            \
    tare_region_end(label);                                                  \
  } while (0)
#define SENDS(bytes, function, ...) CASE(#function, bytes, 1, function(__VA_ARGS__))
#define FAILS(function, ...) CASE(#function, 0, 0, function(__VA_ARGS__))

static int rank, next, last;
static int out[64], in[64];
static const int counts[] = {1, 2, 3, 4}, offsets[] = {0, 8, 16, 24};
static MPI_Request requests[3];
static MPI_Status statuses[3];

static void point_to_point(void) {
  MPI_Datatype derived;
  MPI_Type_vector(3, 2, 5, MPI_INT, &derived);
  MPI_Type_commit(&derived);
  out[0] = rank;
  SENDS(0, MPI_Irecv, in, 6, MPI_INT, last, 0, WORLD, &requests[0]);
  SENDS(24, MPI_Issend, out, 1, derived, next, 0, WORLD, &requests[1]);
  SENDS(0, MPI_Waitall, 2, requests, statuses);
  CHECK(in[0] == last && statuses[0].MPI_SOURCE == last);
  MPI_Type_free(&derived);
  MPI_Type_contiguous(3, MPI_INT, &derived); /* it may well get the same handle */
  MPI_Type_commit(&derived);
  SENDS(12, MPI_Sendrecv_replace, in, 1, derived, next, 2, last, 2, WORLD, statuses);
  MPI_Type_free(&derived);
  SENDS(40, MPI_Sendrecv, out, 5, MPI_DOUBLE, next, 1, in, 9, MPI_DOUBLE, last, 1, WORLD, statuses);
  SENDS(0, MPI_Send, out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  FAILS(MPI_Send, out, 5, MPI_INT, 99, 0, WORLD);
  FAILS(MPI_Send, out, 5, NO_TYPE, next, 0, WORLD);
}

static void persistent(void) {
  static char space[1 << 20], large[1 << 17], arrived[1 << 17];
  SENDS(0, MPI_Recv_init, in, 7, MPI_INT, last, 0, WORLD, &requests[0]);
  SENDS(0, MPI_Send_init, out, 7, MPI_INT, next, 0, WORLD, &requests[1]);
  SENDS(0, MPI_Send_init, out, 7, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
  SENDS(28, MPI_Startall, 3, requests);
  MPI_Waitall(3, requests, statuses);
  SENDS(0, MPI_Start, &requests[0]);
  SENDS(28, MPI_Start, &requests[1]);
  MPI_Waitall(2, requests, statuses);
  for (int i = 0; i < 3; i++) MPI_Request_free(&requests[i]);

  /* Open MPI gives the request a new handle, since its last message is still in the buffer. */
  MPI_Buffer_attach(space, sizeof space);
  MPI_Bsend_init(large, sizeof large, MPI_BYTE, rank, 0, WORLD, requests);
  SENDS(sizeof large, MPI_Start, requests);
  MPI_Wait(requests, statuses);
  SENDS(sizeof large, MPI_Start, requests);
  MPI_Wait(requests, statuses);
  SENDS(sizeof large, MPI_Start, requests);
  MPI_Wait(requests, statuses);
  for (int i = 0; i < 3; i++) MPI_Recv(arrived, sizeof arrived, MPI_BYTE, rank, 0, WORLD, statuses);
  MPI_Request_free(requests);
}

static void rooted(void) {
  int is_root = rank == 1;
  const int *roots_counts = is_root ? counts : NULL;
  MPI_Datatype roots_type = is_root ? MPI_INT : NO_TYPE, others_type = is_root ? NO_TYPE : MPI_INT;
  void *own = is_root ? MPI_IN_PLACE : out;
  SENDS(is_root * 20, MPI_Bcast, in, 5, MPI_INT, 1, WORLD);
  SENDS(is_root * 24, MPI_Scatter, out, 2, roots_type, in, 2, MPI_INT, 1, WORLD);
  SENDS(is_root * 24, MPI_Scatterv, out, roots_counts, offsets, roots_type, in, counts[rank],
        MPI_INT, 1, WORLD);
  SENDS(8, MPI_Gather, own, is_root ? 99 : 2, others_type, in, 2, roots_type, 1, WORLD);
  SENDS(4 * counts[rank], MPI_Gatherv, own, is_root ? 99 : counts[rank], others_type, in,
        roots_counts, offsets, roots_type, 1, WORLD);
  SENDS(12, MPI_Reduce, own, in, 3, MPI_INT, MPI_MAX, 1, WORLD);
  FAILS(MPI_Bcast, in, 5, MPI_INT, 99, WORLD);
}

static void among_all(void) {
  const int mine[] = {counts[rank], counts[rank], counts[rank]}, twos[] = {2, 2, 2};
  const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT};
  const MPI_Datatype my_types[] = {types[rank], types[rank], types[rank]};
  in[0] = rank;
  SENDS(16, MPI_Allreduce, MPI_IN_PLACE, in, 4, MPI_INT, MPI_SUM, WORLD);
  CHECK(in[0] == 3);
  SENDS(16, MPI_Iallreduce, out, in, 4, MPI_INT, MPI_SUM, WORLD, requests);
  SENDS(0, MPI_Wait, requests, statuses);
  SENDS(8, MPI_Exscan, out, in, 2, MPI_INT, MPI_SUM, WORLD);
  SENDS(8, MPI_Allgather, MPI_IN_PLACE, 99, NO_TYPE, in, 2, MPI_INT, WORLD);
  SENDS(4 * counts[rank], MPI_Allgatherv, MPI_IN_PLACE, 99, NO_TYPE, in, counts, offsets, MPI_INT,
        WORLD);
  SENDS(24, MPI_Alltoall, MPI_IN_PLACE, 99, NO_TYPE, in, 2, MPI_INT, WORLD);
  SENDS(24, MPI_Alltoallv, out, counts, offsets, MPI_INT, in, mine, offsets, MPI_INT, WORLD);
  SENDS(24, MPI_Alltoallv, MPI_IN_PLACE, NULL, NULL, NO_TYPE, in, twos, offsets, MPI_INT, WORLD);
  SENDS(14, MPI_Alltoallw, out, twos, offsets, types, in, twos, offsets, my_types, WORLD);
  SENDS(24, MPI_Reduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
  SENDS(24, MPI_Reduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
#if MPI_VERSION >= 4
  const MPI_Count wide[] = {1, 2, 3};
  SENDS(24, MPI_Reduce_scatter_c, out, in, wide, MPI_INT, MPI_SUM, WORLD);
  SENDS(24, MPI_Sendrecv_replace_c, in, 6, MPI_INT, next, 2, last, 2, WORLD, statuses);
  SENDS(0, MPI_Allreduce_init, out, in, 4, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, requests);
#else
  MPIX_Allreduce_init(out, in, 4, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, requests);
#endif
  SENDS(16, MPI_Start, requests);
  MPI_Wait(requests, statuses);
  MPI_Request_free(requests);
}

/* Rank 0 is one group. Rank 1 is the other's rank 0, and so has the root's number. */
static void between_groups(void) {
  MPI_Comm group, both;
  SENDS(0, MPI_Comm_split, WORLD, rank > 0, 0, &group);
  SENDS(0, MPI_Intercomm_create, group, 0, WORLD, rank == 0, 0, &both);
  int first_is_root = rank == 0 ? MPI_ROOT : 0;
  int second_is_root = rank == 0 ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
  SENDS((rank == 0) * 20, MPI_Bcast, in, 5, MPI_INT, first_is_root, both);
  SENDS((rank == 1) * 20, MPI_Bcast, in, 5, MPI_INT, second_is_root, both);
  SENDS((rank == 0) * 16, MPI_Scatter, out, 2, MPI_INT, in, 2, MPI_INT, first_is_root, both);
  SENDS((rank == 0) * 12, MPI_Reduce, out, in, 3, MPI_INT, MPI_MAX, second_is_root, both);
  SENDS(rank == 0 ? 16 : 8, MPI_Alltoall, out, 2, MPI_INT, in, 2, MPI_INT, both);
  SENDS(0, MPI_Comm_free, &both);
  MPI_Comm_free(&group);
}

/* Each communicator may well get the handle of the one before. */
static void reused_handles(void) {
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  SENDS((rank == 0) * 24, MPI_Scatter, out, 2, MPI_INT, in, 2, MPI_INT, 0, comm);
  MPI_Comm_free(&comm);
  MPI_Comm_split(WORLD, rank, 0, &comm);
  SENDS(8, MPI_Scatter, out, 2, MPI_INT, in, 2, MPI_INT, 0, comm);
  MPI_Comm_disconnect(&comm);
  MPI_Comm_split(WORLD, 0, -rank, &comm);
  SENDS((rank == 2) * 24, MPI_Scatter, out, 2, MPI_INT, in, 2, MPI_INT, 0, comm);
  MPI_Comm_free(&comm);
}

static void neighbours(void) {
  MPI_Comm line, ring, star;
  const int size = 3, periodic = 0, to[] = {1, 2}, from[] = {2, 1};
  MPI_Cart_create(WORLD, 1, &size, &periodic, 0, &line);
  SENDS(rank == 1 ? 16 : 8, MPI_Neighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, line);
  SENDS((rank > 0) * 4 + (rank < 2) * 8, MPI_Neighbor_alltoallv, out, to, offsets, MPI_INT, in,
        from, offsets, MPI_INT, line);
  SENDS(8, MPI_Neighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, line);
  const int targets[] = {next, MPI_PROC_NULL}, index[] = {2, 3, 4}, edges[] = {1, 2, 0, 0};
#ifdef OPEN_MPI
  const int degree = 1; /* it crashes on MPI_PROC_NULL here */
#else
  const int degree = 2;
#endif
  MPI_Dist_graph_create_adjacent(WORLD, 1, &last, counts, degree, targets, counts, MPI_INFO_NULL, 0,
                                 &ring);
  SENDS(8, MPI_Neighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, ring);
  MPI_Graph_create(WORLD, 3, index, edges, 0, &star);
  SENDS(rank == 0 ? 16 : 8, MPI_Neighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, star);
  MPI_Comm_free(&line);
  MPI_Comm_free(&ring);
  MPI_Comm_free(&star);
}

static void one_sided(void) {
  MPI_Win window;
  void *base;
  SENDS(0, MPI_Win_allocate, 256, 4, MPI_INFO_NULL, WORLD, &base, &window);
  SENDS(0, MPI_Win_fence, 0, window);
  SENDS(12, MPI_Put, out, 3, MPI_INT, next, 0, 3, MPI_INT, window);
  SENDS(0, MPI_Put, out, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window);
  SENDS(0, MPI_Get, in, 3, MPI_INT, next, 8, 3, MPI_INT, window);
  SENDS(8, MPI_Accumulate, out, 2, MPI_INT, next, 16, 2, MPI_INT, MPI_SUM, window);
  SENDS(0, MPI_Fetch_and_op, out, in + 8, MPI_INT, next, 24, MPI_NO_OP, window);
  SENDS(4, MPI_Fetch_and_op, out, in + 9, MPI_INT, next, 25, MPI_SUM, window);
  MPI_Win_fence(0, window);
  SENDS(0, MPI_Win_free, &window);
}

static void files(void) {
  MPI_File file;
  SENDS(0, MPI_File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  SENDS(0, MPI_File_set_size, file, 64);
  SENDS(0, MPI_File_write_at_all, file, 4 * rank, &rank, 1, MPI_INT, statuses);
  SENDS(0, MPI_File_sync, file);
  MPI_Barrier(WORLD);
  MPI_File_sync(file);
  SENDS(0, MPI_File_read_at, file, 4 * rank, in, 1, MPI_INT, statuses);
  CHECK(in[0] == rank);
  SENDS(0, MPI_File_close, &file);
}

static int communicate_on_delete(MPI_Comm comm, int key, void *value, void *state) {
  (void)comm, (void)key, (void)value, (void)state;
  return MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
}

static void callback(void) {
  MPI_Comm copy;
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, communicate_on_delete, &key, NULL);
  MPI_Comm_dup(MPI_COMM_SELF, &copy);
  MPI_Comm_set_attr(copy, key, NULL);
  SENDS(0, MPI_Comm_free, &copy);
}

int main(int argc, char **argv) {
  SENDS(0, MPI_Init, &argc, &argv);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(WORLD, &rank);
  next = (rank + 1) % 3, last = (rank + 2) % 3;
  point_to_point();
  persistent();
  rooted();
  among_all();
  between_groups();
  reused_handles();
  neighbours();
  one_sided();
  files();
  callback();
  return MPI_Finalize();
}
