#include "regions/program_constants.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

typedef ElfW(Phdr) program_header;

/* Finds what loading added to the program's addresses. */
static bool find_bias(const program_header *headers, size_t count, uintptr_t *bias) {
  for (size_t i = 0; i < count; i++) {
    if (headers[i].p_type != PT_PHDR) continue;
    *bias = (uintptr_t)headers - headers[i].p_vaddr;
    return true;
  }
  /* A static program may have no PT_PHDR. Its headers follow the file's own, which starts a page.
   */
  uintptr_t offset = (uintptr_t)headers % getauxval(AT_PAGESZ);
  const ElfW(Ehdr) *file = (const void *)((uintptr_t)headers - offset);
  if (memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 || file->e_phoff != offset) return false;
  for (size_t i = 0; i < count; i++) {
    if (headers[i].p_type != PT_LOAD || headers[i].p_offset != 0) continue;
    *bias = (uintptr_t)file - headers[i].p_vaddr;
    return true;
  }
  return false;
}

/* Under `ld.so PROGRAM`, glibc makes AT_PHDR the program's. Another C library may leave the dynamic
 * linker's there, whose memory lasts as well. */
struct extent constants_of_program(void) {
  const program_header *headers = (const void *)getauxval(AT_PHDR);
  size_t count = getauxval(AT_PHNUM);
  struct extent extent = {0};
  uintptr_t bias;
  if (!headers || !find_bias(headers, count, &bias)) return extent;
  for (const program_header *segment = headers; segment < headers + count; segment++) {
    if (segment->p_type != PT_LOAD) continue;
    if (segment->p_flags & PF_W) break;
    uintptr_t start = bias + segment->p_vaddr;
    if (!extent.start) extent.start = start;
    extent.size = start + segment->p_memsz - extent.start;
  }
  return extent;
}
