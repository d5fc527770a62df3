#include "counts.h"

#include <cstddef>

namespace tare::python {
namespace {

PyTypeObject *counts_type, *count_type;
PyObject *count_arguments;  // a tuple of one, which is lent each number in turn

Counts *as_counts(PyObject *object) {
  return reinterpret_cast<Counts *>(object);
}

void free_object(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  type->tp_free(object);
  Py_DECREF(type);
}

void free_counts(PyObject *object) {
  Py_DECREF(as_counts(object)->names);
  Py_XDECREF(as_counts(object)->values);
  free_object(object);
}

// int's constructor runs no Python code here, so no other thread can see the shared tuple.
PyObject *new_count(int64_t number) {
  PyObject *plain = PyLong_FromLongLong(number);
  if (!plain) return nullptr;
  PyTuple_SET_ITEM(count_arguments, 0, plain);
  PyObject *count = PyLong_Type.tp_new(count_type, count_arguments, nullptr);
  PyTuple_SET_ITEM(count_arguments, 0, Py_None);
  Py_DECREF(plain);
  return count;
}

PyObject *value_at(const Counts *counts, Py_ssize_t index) {
  if (!counts->values) return new_count(counts->numbers[index]);
  return Py_NewRef(PyTuple_GET_ITEM(counts->values, index));
}

// Returns -1 if the name is not exactly one of the set's.
Py_ssize_t index_of(const Counts *counts, PyObject *name) {
  const Py_ssize_t size = counts->head.ob_size;
  for (Py_ssize_t i = 0; i < size; i++) {
    if (PyTuple_GET_ITEM(counts->names, i) == name) return i;
  }
  for (Py_ssize_t i = 0; i < size && PyUnicode_Check(name); i++) {
    PyObject *own = PyTuple_GET_ITEM(counts->names, i);
    if (PyUnicode_Compare(own, name) == 0) return i;
  }
  return -1;
}

PyObject *subscript(PyObject *object, PyObject *name) {
  const Py_ssize_t index = index_of(as_counts(object), name);
  if (index >= 0) return value_at(as_counts(object), index);
  return PyObject_CallMethod(object, "__missing__", "(O)", name);
}

Py_ssize_t length(PyObject *object) {
  return Py_SIZE(object);
}

PyObject *iterate(PyObject *object) {
  return PyObject_GetIter(as_counts(object)->names);
}

template <typename Function>
PyType_Slot slot(int id, Function function) {
  return {id, reinterpret_cast<void *>(function)};
}

PyTypeObject *add_type(nb::module_ &module, const char *name, PyType_Spec spec, PyObject *base) {
  PyObject *type = PyType_FromSpecWithBases(&spec, base);
  if (!type) nb::raise_python_error();
  module.attr(name) = nb::handle(type);
  return reinterpret_cast<PyTypeObject *>(type);
}

}  // namespace

Counts *new_counts(PyObject *names) {
  Counts *counts = PyObject_NewVar(Counts, counts_type, PyTuple_GET_SIZE(names));
  if (!counts) return nullptr;
  counts->names = Py_NewRef(names);
  counts->values = nullptr;
  return counts;
}

nb::object as_dict(nb::handle counts) {
  static nb::handle type;
  if (!type) type = nb::object(nb::module_::import_("tare._values").attr("CopiedCounts")).release();
  nb::object copy = type();
  const Counts *fields = as_counts(counts.ptr());
  for (Py_ssize_t i = 0; i < fields->head.ob_size; i++) {
    const nb::object value = nb::steal(value_at(fields, i));
    if (!value || PyDict_SetItem(copy.ptr(), PyTuple_GET_ITEM(fields->names, i), value.ptr()) < 0) {
      nb::raise_python_error();
    }
  }
  return copy;
}

// tare._values adds what need not be fast.
void bind_counts(nb::module_ &module) {
  PyType_Slot count_slots[] = {
      slot(Py_tp_dealloc, free_object),
      {Py_tp_doc, const_cast<char *>("An int that was counted, with status, coverage and cause.")},
      {}};
  count_type = add_type(module, "Count",
                        {"tare.Count", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, count_slots},
                        reinterpret_cast<PyObject *>(&PyLong_Type));
  count_arguments = nb::make_tuple(nb::none()).release().ptr();
  PyObject_GC_UnTrack(count_arguments);

  PyType_Slot counts_slots[] = {
      slot(Py_tp_dealloc, free_counts),
      slot(Py_mp_subscript, subscript),
      slot(Py_mp_length, length),
      slot(Py_tp_iter, iterate),
      {Py_tp_doc, const_cast<char *>("The values of one read, as a mapping from events' names.")},
      {}};
  counts_type = add_type(module, "Counts",
                         {"tare.Counts", offsetof(Counts, numbers), sizeof(int64_t),
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, counts_slots},
                         nullptr);
}

}  // namespace tare::python
