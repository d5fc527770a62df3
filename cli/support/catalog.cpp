#include "support/catalog.h"

#include <algorithm>
#include <string_view>

#include "support/counter_set.h"

namespace tare::cli {

bool Entry::follows_tasks() const {
  const auto is_counter = [](const tare_operand &operand) {
    return std::string_view(operand.canonical) != "duration_time";
  };
  return std::any_of(operands.begin(), operands.end(), is_counter) &&
         (!is_system_wide || kind == TARE_KIND_METRIC);
}

Catalog Catalog::list(tare_query query) {
  query.size = sizeof query;
  tare_catalog *opened = nullptr;
  check(tare_catalog_list(&opened, &query));
  return Catalog(opened);
}

Catalog Catalog::describe(const std::string &events, tare_query query) {
  query.size = sizeof query;
  tare_catalog *opened = nullptr;
  check(tare_catalog_describe(&opened, events.c_str(), &query));
  return Catalog(opened);
}

Catalog::Catalog(tare_catalog *opened) : catalog_(opened, tare_catalog_close) {
  for (int index = 0; const tare_entry *entry = tare_catalog_entry(opened, index); index++) {
    entries_.push_back({*entry, {}});
    for (int i = 0; i < entry->operand_count; i++) {
      entries_.back().operands.push_back(*tare_catalog_operand(opened, index, i));
    }
  }
}

}  // namespace tare::cli
