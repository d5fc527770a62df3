/* What tells a mapped file from a later one of the same name. */
#ifndef TARE_SAMPLING_FILE_IDENTITY_H
#define TARE_SAMPLING_FILE_IDENTITY_H

#include <tare/sample.h>

enum { MAX_BUILD_ID_BYTES = 64, BUILD_ID_TEXT_SIZE = 2 * MAX_BUILD_ID_BYTES + 1 };

void build_id_to_text(const unsigned char *bytes, size_t length, char text[BUILD_ID_TEXT_SIZE]);

/* Fills in the size, the time and the build id, if the inode can still be found. It looks through
 * /proc of the record's thread, and then of the main thread. */
void identify_mapping(struct tare_mapping *mapping, uint64_t inode, char text[BUILD_ID_TEXT_SIZE]);

#endif
