/* Prints each path of the given region files: rank, parent, name, calls and bytes. */
#include <inttypes.h>
#include <stdio.h>
#include <tare/region_file.h>

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    struct tare_region_file *file;
    if (tare_region_file_open(&file, argv[i]) < 0) return 1;
    const struct tare_region_path *path;
    for (size_t p = 0; (path = tare_region_file_path(file, p)); p++) {
      printf("%d\t%s\t%s\t%" PRIu64 "\t%" PRIu64 "\n", (int)tare_region_file_process(file)->rank,
             path->parent < 0 ? "" : tare_region_file_path(file, (size_t)path->parent)->name,
             path->name, path->calls, path->bytes);
    }
    tare_region_file_close(file);
  }
  return 0;
}
