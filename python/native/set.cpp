// Every call keeps the interpreter's lock, so that no thread closes a set under another's call.
#include <tare/events.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <exception>
#include <memory>
#include <vector>

#include "counts.h"

namespace tare::python {
namespace {

class Set {
 public:
  Set(const nb::bytes &events, uint64_t flags, int32_t scope, int32_t pid, const nb::bytes &cpus)
      : net_((flags & TARE_NET) != 0) {
    const tare_options options{sizeof options, flags, scope, pid,
                               cpus.size() ? cpus.c_str() : nullptr};
    tare_set *opened = nullptr;
    check(tare_open(&opened, events.c_str(), &options));
    set_.reset(opened);
    details_.resize(static_cast<size_t>(check(tare_event_count(opened))));
    find_fractions(events.c_str());
    take(tare_details);
    nb::list names;
    for (const tare_detail &detail : details_) {
      PyObject *name = text_of(detail.name).release().ptr();
      PyUnicode_InternInPlace(&name);
      names.append(nb::steal(name));
    }
    names_ = nb::tuple(names);
  }

  tare_set *get() const {
    if (!set_) raise_error(-EBADF, "the set is closed. Open another.");
    return set_.get();
  }

  // For calls that would cut a measurement short.
  tare_set *get_unless_measuring() const {
    if (measuring_) {
      raise_error(-EBUSY,
                  "the set is in a measure() block, whose counts this would cut short. "
                  "Use read() there.");
    }
    return get();
  }

  nb::object start() { return begin(Form::kCalls); }

  nb::object reset() {
    check(tare_reset(get_unless_measuring()));
    return nb::none();
  }

  nb::object begin_measuring() {
    nb::object none = begin(Form::kBlock);
    measuring_ = true;
    return none;
  }

  nb::object end_measuring() {
    measuring_ = false;
    return stop();
  }

  void close() {
    if (in_trials_) raise_error(-EBUSY, "the set's overhead is being measured. Close it later.");
    set_.reset();
  }

  nb::tuple names() const { return names_; }

  // A tared set stands still while the result is made, here and in lap().
  nb::object read() {
    if (!net_ || tare_stop(get(), nullptr) < 0) return counts_now();
    const Restart restart{set_, tare_resume};
    return counts_now();
  }

  nb::object stop() {
    check(tare_stop(get_unless_measuring(), nullptr));
    return as_dict(counts_now());
  }

  nb::object lap() {
    tare_set *set = get_unless_measuring();
    if (!net_ || tare_stop(set, nullptr) < 0) return as_dict(described(tare_lap));
    const Restart restart{set_, tare_start};
    return as_dict(counts_now());
  }

  // Once the library can give the overhead of its own calls, the interpreter's can be measured.
  nb::list details() {
    check(tare_details(get(), details_.data(), sizeof(tare_detail)));
    bool has_overhead = false;
    for (const tare_detail &detail : details_) has_overhead |= !std::isnan(detail.overhead);
    if (has_overhead && measured_form_ != form_ && measure_overhead(form_) == 0) return details();
    if (measured_form_ != form_) {
      for (tare_detail &detail : details_) detail.overhead = NAN;
    }
    return rows();
  }

 private:
  using Describe = int (*)(tare_set *, tare_detail *, size_t);
  using Owner = std::unique_ptr<tare_set, int (*)(tare_set *)>;

  // The interpreter adds less between start() and stop() than to a `with` block.
  enum class Form { kNone, kCalls, kBlock };

  struct Restart {
    const Owner &set;
    int (*call)(tare_set *);
    ~Restart() {
      if (set) call(set.get());
    }
  };

  struct Trial {
    nb::object function, set;
    std::exception_ptr failure;
  };

  static int run_trial(void *context) {
    Trial &trial = *static_cast<Trial *>(context);
    try {
      trial.function(trial.set);
      return 0;
    } catch (...) {
      trial.failure = std::current_exception();
      return -ECANCELED;
    }
  }

  // Returns the library's result, and passes on what a trial raised.
  __attribute__((noinline)) int measure_overhead(Form form) {
    if (in_trials_) return -EALREADY;
    const char *name = form == Form::kBlock ? "_empty_block" : "_empty_calls";
    Trial trial{nb::module_::import_("tare._counting").attr(name), nb::find(*this), {}};
    tare_set *set = get();
    in_trials_ = true;
    const int result = tare_measure_overhead(set, run_trial, &trial);
    in_trials_ = false;
    if (result == 0) measured_form_ = form;
    if (trial.failure) {
      measured_form_ = Form::kNone;
      std::rethrow_exception(trial.failure);
    }
    return result;
  }

  // A set that is running, or is another thread's, is left for the start to refuse.
  nb::object begin(Form form) {
    if (net_ && measured_form_ != form) measure_overhead(form);
    check(tare_start(get()));
    form_ = form;
    return nb::none();
  }

  __attribute__((always_inline)) nb::object counts_now() {
    nb::object counts = blank_counts();
    const bool exact = check(tare_read(get(), fields_of(counts).numbers)) == 0;
    return exact ? counts : described(tare_details);
  }

  static Counts &fields_of(nb::handle counts) { return *reinterpret_cast<Counts *>(counts.ptr()); }

  nb::object blank_counts() const {
    Counts *counts = new_counts(names_.ptr());
    if (!counts) nb::raise_python_error();
    return nb::steal(reinterpret_cast<PyObject *>(counts));
  }

  // Asks for details that end before the overhead, which the library would stop to measure.
  int take(Describe describe) {
    constexpr size_t size = offsetof(tare_detail, overhead);
    const int result = check(describe(get(), details_.data(), size));
    const char *packed = reinterpret_cast<const char *>(details_.data());
    for (size_t i = details_.size(); i-- > 0;) {
      std::memmove(&details_[i], packed + i * size, size);
      details_[i].overhead = NAN;
    }
    return result;
  }

  // So that a ratio is a float even when it comes out whole. Entries are in the list's order.
  void find_fractions(const char *events) {
    tare_query query{};
    query.size = sizeof query;
    query.flags = TARE_QUERY_NO_PROBES;
    fractional_.resize(details_.size());
    tare_catalog *catalog = nullptr;
    check(tare_catalog_describe(&catalog, events, &query));
    for (size_t i = 0; i < details_.size(); i++) {
      const tare_entry *entry = tare_catalog_entry(catalog, static_cast<int>(i));
      fractional_[i] = !entry || entry->is_fractional;
    }
    tare_catalog_close(catalog);
  }

  // Making a container may run finalizers, and those may use or close the set. So all that comes
  // from the set is first turned into objects that hold no others.
  nb::list rows() const {
    constexpr size_t width = 14;
    std::vector<nb::object> cells;
    for (size_t i = 0; i < details_.size(); i++) {
      const tare_detail &d = details_[i];
      const nb::object row[width] = {text_of(d.name),        nb::int_(d.value),
                                     nb::float_(d.real),     nb::bool_(fractional_[i] != 0),
                                     nb::int_(d.status),     nb::float_(d.coverage),
                                     text_of(d.cause),       text_of(d.unit),
                                     nb::int_(d.raw),        nb::int_(d.enabled_ns),
                                     nb::int_(d.running_ns), text_of(tare_path_name(d.path)),
                                     text_of(d.path_reason), nb::float_(d.overhead)};
      cells.insert(cells.end(), row, row + width);
    }
    nb::list all;
    for (size_t first = 0; first < cells.size(); first += width) {
      nb::list row;
      for (size_t i = 0; i < width; i++) row.append(cells[first + i]);
      all.append(row);
    }
    return all;
  }

  __attribute__((noinline)) nb::object described(Describe describe) {
    nb::object counts = blank_counts();
    if (take(describe) == 0) {
      int64_t *number = fields_of(counts).numbers;
      for (const tare_detail &detail : details_) *number++ = detail.value;
    } else {
      const nb::list all = rows();
      nb::tuple values(nb::module_::import_("tare._values").attr("values_of")(all));
      fields_of(counts).values = values.release().ptr();
    }
    return counts;
  }

  Owner set_{nullptr, tare_close};
  nb::tuple names_;
  std::vector<tare_detail> details_;
  std::vector<char> fractional_;
  bool net_, measuring_ = false, in_trials_ = false;
  Form form_ = Form::kNone, measured_form_ = Form::kNone;  // of the last start; of the overhead
};

// A plain method, as nanobind's dispatch would take longer than a read, and differ from call to
// call.
template <nb::object (Set::*method)()>
PyObject *plain(PyObject *self, PyObject *) {
  if (!nb::inst_ready(self)) return PyErr_Format(PyExc_TypeError, "the set was never opened");
  try {
    return (nb::inst_ptr<Set>(self)->*method)().release().ptr();
  } catch (nb::python_error &error) {
    error.restore();
    return nullptr;
  } catch (const std::bad_alloc &) {
    return PyErr_NoMemory();
  }
}

PyMethodDef set_methods[] = {
    {"start", plain<&Set::start>, METH_NOARGS, "start($self, /)\n--\n\nStarts counting from zero."},
    {"reset", plain<&Set::reset>, METH_NOARGS, "reset($self, /)\n--\n\nSets the counts to zero."},
    {"stop", plain<&Set::stop>, METH_NOARGS,
     "stop($self, /)\n--\n\nStops counting, and gives the final counts."},
    {"lap", plain<&Set::lap>, METH_NOARGS,
     "lap($self, /)\n--\n\nReads and resets at one instant, so that nothing is lost between."},
    {"_begin_measuring", plain<&Set::begin_measuring>, METH_NOARGS, nullptr},
    {"_end_measuring", plain<&Set::end_measuring>, METH_NOARGS, nullptr},
    {"read", plain<&Set::read>, METH_NOARGS,
     "read($self, /)\n--\n\nThe counts since the start or reset, or a stopped set's final counts."},
    {}};
PyType_Slot set_slots[] = {{Py_tp_methods, set_methods}, {}};

}  // namespace

void bind_set(nb::module_ &module) {
  nb::class_<Set>(module, "Set", nb::type_slots(set_slots))
      .def(nb::init<nb::bytes, uint64_t, int32_t, int32_t, nb::bytes>())
      .def("close", &Set::close, "Frees the counters. It may be called again.")
      .def("_details", &Set::details)
      .def_prop_ro("events", &Set::names, "The names, in order.");

  nb::dict flags, scopes;
  flags["fenced"] = static_cast<int>(TARE_FENCED);
  flags["no_parking"] = static_cast<int>(TARE_NO_PARKING);
  flags["syscall_reads"] = static_cast<int>(TARE_SYSCALL_READS);
  flags["require_fast"] = static_cast<int>(TARE_REQUIRE_FAST);
  flags["require_all"] = static_cast<int>(TARE_REQUIRE_ALL);
  flags["allow_missing"] = static_cast<int>(TARE_ALLOW_MISSING);
  flags["with_kernel"] = static_cast<int>(TARE_WITH_KERNEL);
  flags["with_children"] = static_cast<int>(TARE_WITH_CHILDREN);
  flags["no_multiplexing"] = static_cast<int>(TARE_NO_MULTIPLEXING);
  flags["pinned"] = static_cast<int>(TARE_PINNED);
  flags["net"] = static_cast<int>(TARE_NET);
  scopes["thread"] = static_cast<int>(TARE_SCOPE_THREAD);
  scopes["inherit"] = static_cast<int>(TARE_SCOPE_INHERIT);
  scopes["process"] = static_cast<int>(TARE_SCOPE_PROCESS);
  scopes["task"] = static_cast<int>(TARE_SCOPE_TASK);
  scopes["cpu"] = static_cast<int>(TARE_SCOPE_CPU);
  module.attr("FLAGS") = flags;
  module.attr("SCOPES") = scopes;
}

}  // namespace tare::python
