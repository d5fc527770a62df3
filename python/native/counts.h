// The result of a read. It is written on Python's C API, as a bound class would cost more to create
// than the read itself.
#ifndef TARE_PYTHON_COUNTS_H
#define TARE_PYTHON_COUNTS_H

#include "native.h"

namespace tare::python {

struct Counts {
  PyVarObject head;
  PyObject *names;   // a tuple of interned strings
  PyObject *values;  // a tuple, or null if every value is exact and in `numbers`
  int64_t numbers[1];
};

// With room for a number for each name. Returns null, with a Python error set, on failure.
Counts *new_counts(PyObject *names);

// The same values in a dict, which takes longer to make, and which json.dumps() accepts.
nb::object as_dict(nb::handle counts);

}  // namespace tare::python

#endif
