#include <fmt/format.h>

#include "list/listing.h"
#include "support/json.h"
#include "support/text.h"

namespace tare::cli::listing {
namespace {

Json array_of(const char *list) {
  Json array = Json::array();
  for (const std::string_view item : split(list, ',')) {
    if (!item.empty()) array.push(trim(item));
  }
  return array;
}

// Configs are strings, as many readers of JSON keep only 53 bits of a number.
Json operand_json(const tare_operand &operand) {
  return Json::object({{"name", operand.name},
                       {"canonical", operand.canonical},
                       {"pmu", operand.pmu},
                       {"modifiers", operand.modifiers},
                       {"type", kernel_type(operand)},
                       {"config", fmt::format("{:#x}", operand.config)},
                       {"config1", fmt::format("{:#x}", operand.config1)},
                       {"config2", fmt::format("{:#x}", operand.config2)},
                       {"scale", operand.scale},
                       {"counters", operand.counters},
                       {"errata", array_of(operand.errata)}});
}

Json entry_json(const Entry &entry) {
  Json operands = Json::array();
  for (const tare_operand &operand : entry.operands) operands.push(operand_json(operand));
  Json json = Json::object({{"name", entry.name},
                            {"aliases", array_of(entry.aliases)},
                            {"kind", tare_kind_name(entry.kind)},
                            {"availability", tare_availability_name(entry.availability)},
                            {"cause", entry.cause},
                            {"description", entry.description},
                            {"unit", entry.unit},
                            {"formula", entry.formula},
                            {"source", entry.source},
                            {"system_wide", entry.is_system_wide != 0}});
  json.set("operands", std::move(operands));
  return json;
}

}  // namespace

std::string as_json(const Catalog &catalog, const std::optional<std::string> &cpu) {
  Json usable = Json::array(), unusable = Json::array();
  for (const Entry &entry : catalog.entries()) {
    (is_usable(entry) ? usable : unusable).push(entry_json(entry));
  }
  return Json::object({{"format", "tare-list"}, {"version", 1}, {"cpu", cpu}})
      .set("events", std::move(usable))
      .set("unavailable", std::move(unusable))
      .indented();
}

std::string cpu_models_as_json() {
  Json models = Json::array();
  const tare_cpu_model *model = nullptr;
  for (int i = 0; tare_cpu_model_at(i, &model) > 0; i++) {
    models.push(Json::object(
        {{"name", model->name}, {"title", model->title}, {"aliases", array_of(model->aliases)}}));
  }
  return Json::object({{"format", "tare-cpus"}, {"version", 1}, {"cpus", models}}).indented();
}

}  // namespace tare::cli::listing
