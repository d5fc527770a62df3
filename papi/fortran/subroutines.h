/* How Fortran calls C. Arguments come by address, and each string's length after them all. */
#ifndef TARE_PAPI_FORTRAN_SUBROUTINES_H
#define TARE_PAPI_FORTRAN_SUBROUTINES_H

#include <papi.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))
#define ALSO_NAMED(function, name) \
  EXPORTED extern __typeof__(function)(name) __attribute__((alias(#function)))

/* Begins a subroutine's definition, under each name that some compiler gives it. */
#define SUBROUTINE(lower, upper, ...)           \
  EXPORTED void papif_##lower(__VA_ARGS__);     \
  ALSO_NAMED(papif_##lower, papif_##lower##_);  \
  ALSO_NAMED(papif_##lower, papif_##lower##__); \
  ALSO_NAMED(papif_##lower, PAPIF_##upper);     \
  void papif_##lower(__VA_ARGS__)

/* Older compilers pass a length as an int and newer ones as a size_t. Each takes a whole argument
 * slot, so an int reads both. */
typedef int text_length;

/* Copies a string without its trailing blanks. One that does not fit is cut to `size` - 1 bytes, so
 * a buffer two longer than a limit keeps what is too long from passing. */
const char *from_fortran(char *buffer, size_t size, const char *text, text_length length);

void to_fortran(char *text, text_length length, const char *from);

/* The copy lasts to the end of the block. */
#define C_STRING(text, length, limit) \
  from_fortran((char[(limit) + 2]){""}, (limit) + 2, text, length)

#endif
