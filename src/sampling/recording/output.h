/* Puts a recording's bytes into a file. */
#ifndef TARE_SAMPLING_RECORDING_OUTPUT_H
#define TARE_SAMPLING_RECORDING_OUTPUT_H

#include <stddef.h>

/* These two give a negative errno, without a message. */
int output_preamble(int fd);
int output_bytes(int fd, const unsigned char *bytes, size_t length);

/* Sets the message. */
int output_fail(int error);

#endif
