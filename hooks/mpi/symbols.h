/* Finds what the program would have called without the hook. */
#ifndef TARE_HOOKS_MPI_SYMBOLS_H
#define TARE_HOOKS_MPI_SYMBOLS_H

#include <stdbool.h>

/* The next definition after the hook's, or NULL. It also looks in libraries that were opened with
 * RTLD_LOCAL, as mpi4py's is. */
void *symbol_search(const char *name);

/* The same, but only where symbol_search() has looked with success. */
void *symbol_next(const char *name);

/* The address that the program uses for a variable of MPI's, which may be a copy in the program. */
void *symbol_variable(const char *name);

bool symbol_is_ours(const void *address);

#endif
