/* The bytes that each persistent request sends when it is started. `requests` and `request` are
 * addresses of handles, as the program passed them. */
#ifndef TARE_HOOKS_MPI_REQUESTS_H
#define TARE_HOOKS_MPI_REQUESTS_H

#include "mpi/library.h"

struct persistent;

void request_remember(word request, uint64_t bytes);

/* For before the request is freed, as another thread may get its handle at once. */
void request_forget(word request);

/* Open MPI may change a handle when it starts the request, so the entries are out of the table
 * meanwhile. Putting them back gives the sum of their bytes. */
struct persistent *request_take(word request);
uint64_t request_put_back(struct persistent *taken, word request);
struct persistent *requests_take(word requests, int count);
uint64_t requests_put_back(struct persistent *taken, word requests);

#endif
