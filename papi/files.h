/* Small text files in /proc and /sys, and PAPI's fixed-size strings. */
#ifndef TARE_PAPI_FILES_H
#define TARE_PAPI_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define CPU_FOLDER "/sys/devices/system/cpu"
#define NODE_FOLDER "/sys/devices/system/node"

/* Copies as much as fits into an array of char. */
#define COPY_TEXT(array, text) snprintf(array, sizeof(array), "%.*s", (int)sizeof(array) - 1, text)

/* Reads the start of a file, without its last newline. An unreadable one gives "" and false. */
bool file_text(char *text, size_t size, const char *path_format, ...)
    __attribute__((format(printf, 3, 4)));

/* The number that a file starts with, or -1. */
long long file_number(const char *path_format, ...) __attribute__((format(printf, 1, 2)));

/* files_check() refuses if a file that this thread has asked for since files_watch() may be there,
 * but could not be read. */
void files_watch(void);
int files_check(void);

/* The negative errno for which it would refuse, or 0. */
int files_failure(void);

/* In lines of "key: value", gives where the first such key's value starts, or NULL. */
const char *text_field(const char *text, const char *key);

#endif
