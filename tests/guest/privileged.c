/* Marks a region and opens a set, for a test that installs it setuid. Its argument, if any, is the
 * folder for the regions. */
#include <stdio.h>
#include <tare/region.h>
#include <tare/region_file.h>

int main(int count, char **arguments) {
  struct tare_region_options options = {.size = sizeof options, .output = arguments[count > 1]};
  struct tare_region_file *file;
  struct tare_set *set;
  if (count > 1 && tare_region_configure(&options) < 0) return 1;
  if (tare_region_begin("work") < 0 || tare_region_end("work") < 0) return 1;
  const char *path = tare_region_output_file();
  if (path && tare_region_file_open(&file, path) == 0)
    printf("saved %s for run \"%s\"\n", tare_region_file_column(file, 0, 1)->name,
           tare_region_file_process(file)->run);
  puts(tare_open(&set, "PAPI_TOT_INS", NULL) == 0 ? "opened" : tare_last_error());
  return 0;
}
