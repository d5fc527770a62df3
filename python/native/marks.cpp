// Region and request marks.
#include <tare/region.h>
#include <tare/sample.h>

#include <new>

#include "native.h"

namespace tare::python {
namespace {

// A mistake in marking is in the report too, and is no reason to end the program.
void warn_of_mark() {
  const nb::str message = text_of(tare_last_error());
  const nb::object category = nb::module_::import_("tare._errors").attr("RegionWarning");
  if (PyErr_WarnEx(category.ptr(), message.c_str(), 1) < 0) nb::raise_python_error();
}

class Region {
 public:
  explicit Region(const nb::bytes &name) : handle_(tare_region_handle(name.c_str())) {
    if (!handle_) throw std::bad_alloc();
  }

  void begin() const {
    if (tare_region_enter(handle_) >= 0) return;
    try {
      warn_of_mark();
    } catch (const nb::python_error &) {
      tare_region_leave(handle_);  // the warning was raised, so the caller's end will not come
      throw;
    }
  }

  void end() const {
    if (tare_region_leave(handle_) < 0) warn_of_mark();
  }

 private:
  const tare_region *handle_;
};

template <int (*configure)(const tare_region_options *)>
void configure_regions(const nb::bytes &events, const nb::bytes &output) {
  tare_region_options options{};
  options.size = sizeof options;
  options.events = events.size() ? events.c_str() : nullptr;
  options.output = output.size() ? output.c_str() : nullptr;
  check(configure(&options));
}

}  // namespace

void bind_marks(nb::module_ &module) {
  nb::class_<Region>(module, "Region")
      .def(nb::init<nb::bytes>())
      .def("begin", &Region::begin)
      .def("end", &Region::end)
      .def("__enter__", &Region::begin)
      .def(
          "__exit__",
          [](const Region &region, nb::handle, nb::handle, nb::handle) { region.end(); },
          nb::arg().none(), nb::arg().none(), nb::arg().none());
  module.attr("MAX_REGION_NAME") = TARE_MAX_REGION_NAME;
  module.def("configure_regions", configure_regions<tare_region_configure>);
  module.def("restart_regions", configure_regions<tare_region_restart>);
  module.def("region_file", [] {
    const char *path = tare_region_output_file();
    return nb::bytes(path ? path : "");
  });

  module.def("request_begin", tare_request_begin);
  module.def("request_end", tare_request_end);
  module.def("request_pause", tare_request_pause);
  module.def("request_resume", tare_request_resume);
  module.def("request_kind", [](const nb::bytes &kind) { tare_request_kind(kind.c_str()); });
}

}  // namespace tare::python
