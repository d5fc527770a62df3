/* How a call fails. Where a comment says that a function refuses, it returns refuse()'s result. */
#ifndef TARE_PAPI_ERRORS_H
#define TARE_PAPI_ERRORS_H

#include <papi.h>
#include <stdbool.h>

/* Records the thread's last error, tells the debug handler, and returns `code`. `cause` is what
 * PAPI_perror() adds: NULL, or text that lasts. */
int refuse(int code, const char *cause) __attribute__((cold));

/* The same for a negative result of libtare, whose message becomes the cause. */
int refuse_as_tare(int error) __attribute__((cold));

int refuse_null(void) __attribute__((cold));

/* Whether a negative errno comes of a shortage, and so says nothing of what the machine has. */
bool is_shortage(int error);

/* Refuses if it does, and otherwise returns PAPI_OK. */
int check_shortage(int error);

extern PAPI_debug_option_t debug_option;

#endif
