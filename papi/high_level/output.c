#include "high_level/output.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <tare/region.h>
#include <unistd.h>

#include "errors.h"
#include "high_level/energies.h"
#include "high_level/folder.h"
#include "high_level/layout.h"
#include "high_level/readings.h"
#include "high_level/settings.h"
#include "once.h"

static pid_t first_pid;    /* 0 until the regions are set up */
static bool owns_the_file; /* not so if the program marked tare's own regions first */

static struct tare_region_file *open_regions(const char *path) {
  struct tare_region_file *file = NULL;
  if (path && tare_region_file_open(&file, path) < 0) tell("%s", tare_last_error());
  return file;
}

static int set_up(void) {
  /* The caller chooses the working directory and the umask, and could put the files anywhere. */
  if (getauxval(AT_SECURE)) {
    tell("regions are not measured, as this program has more privileges than its user.");
    return refuse(PAPI_EPERM, NULL);
  }
  int error = settings_read();
  if (!error) error = energies_start();
  if (error) return error;
  const char *pending = folder_choose();
  if (!pending) return refuse(PAPI_ENOMEM, NULL);
  struct tare_region_options options = {sizeof options, settings.events, pending,
                                        settings.flags | TARE_IGNORE_ERRATA};
  error = tare_region_configure(&options);
  if (is_shortage(error)) return refuse_as_tare(error);
  owns_the_file = !error;
  if (!owns_the_file) {
    tell("PAPI_EVENTS does not apply: tare's own regions were in use first, with TARE_EVENTS.");
    memset(settings.is_level, 0, sizeof settings.is_level);
    settings.has_levels = settings.counts_nothing = false;
    settings.energy_count = 0;
  } else if (settings.verbose) {
    tell("counting %s.", settings.counts_nothing ? "elapsed time alone" : settings.events);
    for (int i = 0; i < settings.energy_count; i++)
      tell("counting %s.", settings.energies[i]->name);
  }
  tare_region_peek(NULL, NULL, 0, NULL); /* which makes the file */
  struct tare_region_file *file = open_regions(tare_region_output_file());
  if (file) folder_retire_older(tare_region_file_process(file));
  tare_region_file_close(file);
  pthread_atfork(NULL, NULL, readings_forget);
  pthread_atfork(NULL, NULL, energies_forget);
  __atomic_store_n(&first_pid, getpid(), __ATOMIC_RELEASE);
  return PAPI_OK;
}

int output_prepare(void) {
  static struct once once;
  return once_run(&once, set_up);
}

static void tell_of_gaps(const struct tare_region_file *file) {
  enum { MOST = 10 };
  int count = 0;
  const struct tare_region_mistake *mistake;
  for (size_t i = 0; (mistake = tare_region_file_mistake(file, i)); i++)
    if (count++ < MOST) tell("an end of \"%.200s\" matched no open region.", mistake->name);
  const struct tare_region_path *path;
  for (size_t i = 0; (path = tare_region_file_path(file, i)); i++)
    if ((path->open || path->abandoned) && count++ < MOST)
      tell("region \"%.200s\" was left open. Only its calls that ended are counted.", path->name);
  if (count > MOST) tell("there are %d more of these. `tare report` names them.", count - MOST);
}

/* PAPI's layout has no place to say so. */
static void tell_of_estimates(const struct tare_region_file *file) {
  const struct tare_region_path *path;
  const struct tare_region_value *value;
  for (size_t i = 0; (path = tare_region_file_path(file, i)); i++) {
    for (size_t c = 1; (value = tare_region_file_value(file, i, c)); c++) {
      const struct tare_region_column *column = tare_region_file_column(file, path->thread, c);
      if (*column->cause || value->status == TARE_EXACT) continue;
      if (value->status == TARE_ESTIMATED && settings.multiplex) continue;
      tell(
          "events took turns on the counters, or were stopped, so \"%.200s\" is %s in \"%.200s\". "
          "`tare report` marks each such value. Count fewer events at once.",
          column->name, value->status == TARE_ESTIMATED ? "an estimate" : "missing", path->name);
      return;
    }
  }
}

/* As a destructor, it comes after the program's exit handlers, which may still mark regions. */
__attribute__((destructor)) static void write_at_exit(void) {
  if (!__atomic_load_n(&first_pid, __ATOMIC_ACQUIRE)) return;
  const char *path = tare_region_output_file();
  struct tare_region_file *file = open_regions(path);
  if (!file) return;
  tell_of_gaps(file);
  tell_of_estimates(file);
  if (settings.report) layout_write(stdout, file);
  if (folder_publish(file, path, getpid() != first_pid) && owns_the_file) folder_drop_pending(path);
  tare_region_file_close(file);
}
