#include <cstring>

#include "native.h"

namespace tare::python {

nb::str text_of(const char *bytes) {
  const auto length = static_cast<Py_ssize_t>(std::strlen(bytes));
  PyObject *text = PyUnicode_DecodeUTF8(bytes, length, "backslashreplace");
  if (!text) nb::raise_python_error();
  return nb::steal<nb::str>(text);
}

void raise_error(int error, const char *message) {
  const nb::str text = text_of(message);
  const nb::object exception = nb::module_::import_("tare._errors").attr("error_for")(-error, text);
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  nb::raise_python_error();
}

}  // namespace tare::python

NB_MODULE(_native, module) {
  using namespace tare::python;
  nb::set_leak_warnings(false);  // a daemon thread may well hold a set at exit
  module.def("version", tare_version);
  bind_counts(module);
  bind_set(module);
  bind_marks(module);
  bind_catalog(module);
  bind_recording(module);
}
