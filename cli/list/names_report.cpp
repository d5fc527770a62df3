// Bare names, one a line, for scripts and shell completion.
#include "list/listing.h"
#include "support/text.h"

namespace tare::cli::listing {
namespace {

void add_name_lines(std::string &lines, std::string_view name, std::string_view aliases) {
  lines.append(name) += '\n';
  for (const std::string_view alias : split(aliases, ',')) {
    if (!trim(alias).empty()) lines.append(trim(alias)) += '\n';
  }
}

}  // namespace

std::string as_names(const Catalog &catalog, bool with_unusable) {
  std::string lines;
  for (const Entry &entry : catalog.entries()) {
    if (with_unusable || is_usable(entry)) add_name_lines(lines, entry.name, entry.aliases);
  }
  return lines;
}

std::string cpu_model_names() {
  std::string lines;
  const tare_cpu_model *model = nullptr;
  for (int i = 0; tare_cpu_model_at(i, &model) > 0; i++) {
    add_name_lines(lines, model->name, model->aliases);
  }
  return lines;
}

}  // namespace tare::cli::listing
