// What the files of the extension module share.
#ifndef TARE_PYTHON_NATIVE_H
#define TARE_PYTHON_NATIVE_H

#include <nanobind/nanobind.h>
#include <tare/tare.h>

namespace tare::python {

namespace nb = nanobind;

// Names and messages may hold any bytes. Those that are not UTF-8 are shown as escapes.
nb::str text_of(const char *bytes);

// Throws tare.TareError, or the subclass that tare._errors has for this negative errno.
[[noreturn]] void raise_error(int error, const char *message);

inline int check(int result) {
  if (result < 0) raise_error(result, tare_last_error());
  return result;
}

void bind_counts(nb::module_ &module);
void bind_set(nb::module_ &module);
void bind_marks(nb::module_ &module);
void bind_catalog(nb::module_ &module);
void bind_recording(nb::module_ &module);

}  // namespace tare::python

#endif
