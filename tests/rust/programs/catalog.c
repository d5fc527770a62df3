/* Prints every preset, metric and vendor's event of the CPUs that the arguments name, and of those
 * that have presets. */
#include <inttypes.h>
#include <stdio.h>
#include <tare/events.h>

static int print_catalog(const char *cpu, uint64_t kinds) {
  struct tare_query query = {sizeof query, TARE_QUERY_NO_PROBES, kinds, .cpu = cpu};
  struct tare_catalog *catalog;
  int count = tare_catalog_list(&catalog, &query);
  if (count < 0) return fprintf(stderr, "%s\n", tare_last_error()), 1;
  for (int i = 0; i < count; i++) {
    const struct tare_entry *entry = tare_catalog_entry(catalog, i);
    printf("%s %s %s [%s] %s|%s|%s", cpu, tare_kind_name(entry->kind), entry->name, entry->unit,
           entry->formula, entry->source, entry->description);
    for (int n = 0; n < entry->operand_count; n++) {
      const struct tare_operand *operand = tare_catalog_operand(catalog, i, n);
      printf(" %" PRIx64 ":%" PRIx64, operand->config, operand->config1);
    }
    puts("");
  }
  tare_catalog_close(catalog);
  return 0;
}

int main(int argc, char **argv) {
  const uint64_t of_presets = TARE_KIND_PRESET | TARE_KIND_METRIC | TARE_KIND_GROUP;
  int failures = 0;
  const struct tare_cpu_model *model;
  for (int i = 0; tare_cpu_model_at(i, &model) > 0; i++) {
    printf("%s is %s, or %s\n", model->name, model->title, model->aliases);
    failures += print_catalog(model->name, of_presets);
  }
  for (int i = 1; i < argc; i++) failures += print_catalog(argv[i], TARE_KIND_VENDOR | of_presets);
  return failures;
}
