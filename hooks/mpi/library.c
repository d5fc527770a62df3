#include "mpi/library.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <tare/recording.h>
#include <tare/region.h>

#include "mpi/symbols.h"
#include "mpi/weak.h"

struct constants mpi;
struct queries ask;

/* The first line, with tabs and control characters as spaces. */
static const char *version_line(void) {
  static char text[32768]; /* MPICH may fill 8192 bytes */
  int (*get_version)(char *, int *) = symbol_next("PMPI_Get_library_version");
  int length;
  if (!get_version || get_version(text, &length) != 0) return "";
  text[strcspn(text, "\n")] = '\0';
  for (char *letter = text; *letter; letter++)
    if (*letter < ' ' || *letter > '~') *letter = ' ';
  return text;
}

/* Either family can be built for the ABI of MPI 5, and then has other constants. */
static bool has_standard_abi(void) {
  int (*get_version)(int *, int *) = symbol_next("PMPI_Abi_get_version");
  int major = -1, minor = -1;
  return get_version && get_version(&major, &minor) == 0 && major >= 0;
}

static bool find_constants(const char *version) {
  if (has_standard_abi()) return false;
  void *open_mpi_no_op = symbol_variable("ompi_mpi_op_no_op");
  if (strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI")) {
    mpi = (struct constants){.handle_mask = UINT32_MAX,
                             .in_place = (word)-1,
                             .no_op = 0x5800000e,
                             .proc_null = -1,
                             .root = -3,
                             .cart = 2,
                             .graph = 1,
                             .dist_graph = 3};
  } else if (open_mpi_no_op && !strstr(version, "MPItrampoline")) {
    mpi = (struct constants){.handle_mask = UINTPTR_MAX,
                             .in_place = 1,
                             .no_op = (word)open_mpi_no_op,
                             .proc_null = -2,
                             .root = -4,
                             .cart = 1,
                             .graph = 2,
                             .dist_graph = 3};
  }
  return mpi.handle_mask != 0;
}

static bool find_queries(void) {
  return (ask.type_size = symbol_next("PMPI_Type_size_x")) &&
         (ask.comm_rank = symbol_next("PMPI_Comm_rank")) &&
         (ask.comm_size = symbol_next("PMPI_Comm_size")) &&
         (ask.comm_remote_size = symbol_next("PMPI_Comm_remote_size")) &&
         (ask.comm_test_inter = symbol_next("PMPI_Comm_test_inter")) &&
         (ask.topo_test = symbol_next("PMPI_Topo_test")) &&
         (ask.cartdim_get = symbol_next("PMPI_Cartdim_get")) &&
         (ask.cart_shift = symbol_next("PMPI_Cart_shift")) &&
         (ask.graph_neighbors_count = symbol_next("PMPI_Graph_neighbors_count")) &&
         (ask.dist_graph_neighbors_count = symbol_next("PMPI_Dist_graph_neighbors_count")) &&
         (ask.dist_graph_neighbors = symbol_next("PMPI_Dist_graph_neighbors"));
}

static bool is_known;

static void recognise(void) {
  weak_references_undo(); /* again, for what was opened along with MPI */
  const char *version = version_line();
  is_known = find_constants(version) && find_queries();
  if (is_known || tare_launcher_rank(NULL) > 0) return;
  char message[400];
  snprintf(message, sizeof message,
           "MPI calls are not measured, as the hook does not know this MPI: %.120s%s. It knows "
           "Open MPI, and MPICH with its kin, from MPI 3.0 on.",
           *version ? version : "it gives no version",
           has_standard_abi() ? ", built for the ABI of MPI 5" : "");
  tare_warn(message);
}

bool library_is_known(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, recognise);
  return is_known;
}
