#include "mpi/weak.h"

#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mpi/symbols.h"

struct reference {
  struct reference *next;
  const char *name;
  void **slot;
  bool is_read_only;
};

static uintptr_t page_of(uintptr_t address) {
  return address & -(uintptr_t)getpagesize();
}

static const Elf64_Phdr *find_segment(const struct dl_phdr_info *object, unsigned type) {
  for (unsigned i = 0; i < object->dlpi_phnum; i++)
    if (object->dlpi_phdr[i].p_type == type) return &object->dlpi_phdr[i];
  return NULL;
}

static bool is_read_only(const struct dl_phdr_info *object, uintptr_t address) {
  const Elf64_Phdr *sealed = find_segment(object, PT_GNU_RELRO);
  if (!sealed) return false;
  uintptr_t start = object->dlpi_addr + sealed->p_vaddr;
  return address >= page_of(start) && address < page_of(start + sealed->p_memsz);
}

static uintptr_t dynamic_value(const Elf64_Dyn *entry, Elf64_Sxword tag) {
  for (; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry->d_un.d_val;
  return 0;
}

/* The dynamic linker has added the base wherever it could write. */
static const void *dynamic_table(const Elf64_Dyn *entries, Elf64_Sxword tag, uintptr_t base) {
  uintptr_t address = dynamic_value(entries, tag);
  return (const void *)(address && address < base ? address + base : address);
}

static int collect_references(struct dl_phdr_info *object, size_t size, void *context) {
  (void)size;
  struct reference **list = context;
  const Elf64_Phdr *segment = find_segment(object, PT_DYNAMIC);
  if (!segment) return 0;
  uintptr_t base = object->dlpi_addr;
  const Elf64_Dyn *entries = (const Elf64_Dyn *)(base + segment->p_vaddr);
  const Elf64_Rela *relocations = dynamic_table(entries, DT_RELA, base);
  const Elf64_Sym *symbols = dynamic_table(entries, DT_SYMTAB, base);
  const char *names = dynamic_table(entries, DT_STRTAB, base);
  if (!relocations || !symbols || !names || dynamic_value(entries, DT_FLAGS) & DF_TEXTREL) return 0;

  size_t count = dynamic_value(entries, DT_RELASZ) / sizeof *relocations;
  for (size_t i = dynamic_value(entries, DT_RELACOUNT); i < count; i++) {
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
    if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF) continue;
    const char *name = names + symbol->st_name;
    if (strncmp(name + (*name == 'P'), "MPI", 3) != 0) continue;
    struct reference *reference = malloc(sizeof *reference);
    if (!reference) return 1;
    uintptr_t slot = base + relocations[i].r_offset;
    *reference = (struct reference){*list, name, (void **)slot, is_read_only(object, slot)};
    *list = reference;
  }
  return 0;
}

static void clear(const struct reference *reference) {
  void *page = (void *)page_of((uintptr_t)reference->slot);
  if (reference->is_read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
  *reference->slot = NULL;
  if (reference->is_read_only) mprotect(page, 1, PROT_READ);
}

/* As a constructor, for a program that has no MPI and so must never reach a wrapper. */
__attribute__((constructor)) void weak_references_undo(void) {
  int saved_errno = errno;
  struct reference *list = NULL;
  dl_iterate_phdr(collect_references, &list);
  while (list) {
    struct reference *reference = list;
    if (symbol_is_ours(*reference->slot) && !symbol_next(reference->name)) clear(reference);
    list = reference->next;
    free(reference);
  }
  errno = saved_errno;
}
