/* What a program already had when its records began, or began again after a gap. */
#ifndef TARE_SAMPLING_PREEXISTING_H
#define TARE_SAMPLING_PREEXISTING_H

#include "sampling/processes/family.h"
#include "sampling/sink.h"

/* Gives the members' executable mappings and their threads' names, as of `time`. It leaves out
 * processes that have not run since they were last described. */
void preexisting_describe(struct family *family, uint64_t time, struct sink *sink);

#endif
