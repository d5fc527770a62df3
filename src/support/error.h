/* The message behind tare_last_error(). */
#ifndef TARE_SUPPORT_ERROR_H
#define TARE_SUPPORT_ERROR_H

enum { ERROR_TEXT_SIZE = 768 };

/* Sets this thread's message and returns `code`, a negative errno. The arguments may include the
 * previous message. Control characters become '?', as messages quote users' text to terminals. */
int fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

int fail_no_memory(void) __attribute__((cold));

#endif
