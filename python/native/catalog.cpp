#include <tare/events.h>

#include <memory>

#include "native.h"

namespace tare::python {
namespace {

// In the order of tare.Event's fields.
nb::list rows_of(tare_catalog *opened) {
  const std::unique_ptr<tare_catalog, void (*)(tare_catalog *)> catalog(opened, tare_catalog_close);
  nb::list rows;
  for (int i = 0; const tare_entry *entry = tare_catalog_entry(opened, i); i++) {
    nb::list counts;
    for (int j = 0; const tare_operand *operand = tare_catalog_operand(opened, i, j); j++) {
      counts.append(text_of(operand->canonical));
    }
    rows.append(nb::make_tuple(text_of(entry->name), tare_kind_name(entry->kind),
                               tare_availability_name(entry->availability), text_of(entry->cause),
                               text_of(entry->description), text_of(entry->unit),
                               text_of(entry->formula), entry->is_additive != 0, nb::tuple(counts),
                               text_of(entry->aliases)));
  }
  return rows;
}

tare_query query_for(const nb::bytes &cpu) {
  tare_query query{};
  query.size = sizeof query;
  query.cpu = cpu.size() ? cpu.c_str() : nullptr;
  return query;
}

nb::list list_events(const nb::bytes &pattern, const nb::bytes &cpu) {
  tare_query query = query_for(cpu);
  query.pattern = pattern.size() ? pattern.c_str() : nullptr;
  tare_catalog *catalog = nullptr;
  check(tare_catalog_list(&catalog, &query));
  return rows_of(catalog);
}

nb::list describe_events(const nb::bytes &events, const nb::bytes &cpu) {
  const tare_query query = query_for(cpu);
  tare_catalog *catalog = nullptr;
  check(tare_catalog_describe(&catalog, events.c_str(), &query));
  return rows_of(catalog);
}

}  // namespace

void bind_catalog(nb::module_ &module) {
  module.def("list_events", list_events);
  module.def("describe_events", describe_events);
}

}  // namespace tare::python
