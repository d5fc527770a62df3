#include "symbols.h"

#include <stdint.h>
#include <string.h>

struct symbols {
  const ElfW(Sym) * table;
  const char *names;
};

static const void *dynamic_entry(const struct link_map *map, ElfW(Sxword) tag) {
  for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag != tag) continue;
    /* The linker has added the base only where the section can be written to. */
    ElfW(Addr) address = entry->d_un.d_ptr;
    return (const void *)(address < map->l_addr ? address + map->l_addr : address);
  }
  return NULL;
}

static bool is_definition(struct symbols symbols, uint32_t index, const char *name) {
  return symbols.table[index].st_shndx != SHN_UNDEF &&
         strcmp(symbols.names + symbols.table[index].st_name, name) == 0;
}

/* Four words, a Bloom filter, the buckets, and a hash for each symbol whose low bit ends a chain.
 */
static bool is_in_gnu_table(struct symbols symbols, const uint32_t *words, const char *name) {
  uint32_t bucket_count = words[0], first_hashed = words[1], hash = 5381;
  if (!bucket_count) return false;
  const uint32_t *buckets = words + 4 + words[2] * (sizeof(ElfW(Addr)) / sizeof *words);
  const uint32_t *hashes = buckets + bucket_count;
  for (const char *c = name; *c; c++) hash = hash * 33 + (unsigned char)*c;
  for (uint32_t i = buckets[hash % bucket_count]; i && i >= first_hashed; i++) {
    if (is_definition(symbols, i, name)) return true;
    if (hashes[i - first_hashed] & 1) break;
  }
  return false;
}

bool object_defines(const struct link_map *map, const char *name) {
  struct symbols symbols = {dynamic_entry(map, DT_SYMTAB), dynamic_entry(map, DT_STRTAB)};
  if (!symbols.table || !symbols.names) return false;
  const uint32_t *gnu = dynamic_entry(map, DT_GNU_HASH), *old = dynamic_entry(map, DT_HASH);
  if (gnu) return is_in_gnu_table(symbols, gnu, name);
  uint32_t count = old ? old[1] : 0;
  for (uint32_t i = 0; i < count; i++)
    if (is_definition(symbols, i, name)) return true;
  return false;
}
