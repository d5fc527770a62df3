/* Facts about the machine and the process. */
#include <stdint.h>

#include "fortran/subroutines.h"

SUBROUTINE(get_clockrate, GET_CLOCKRATE, int *mhz) {
  *mhz = PAPI_get_opt(PAPI_CLOCKRATE, NULL);
}

SUBROUTINE(get_hardware_info, GET_HARDWARE_INFO, int *cpus_a_node, int *nodes, int *cpus,
           int *vendor, char *vendor_name, int *model, char *model_name, float *revision,
           float *mhz, text_length vendor_length, text_length model_length) {
  static const PAPI_hw_info_t before_init;
  const PAPI_hw_info_t *info = PAPI_get_hardware_info();
  if (!info) info = &before_init;
  *cpus_a_node = info->ncpu;
  *nodes = info->nnodes;
  *cpus = info->totalcpus;
  *vendor = info->vendor;
  *model = info->model;
  *revision = info->revision;
  *mhz = (float)info->cpu_max_mhz;
  to_fortran(vendor_name, vendor_length, info->vendor_string);
  to_fortran(model_name, model_length, info->model_string);
}

SUBROUTINE(get_exe_info, GET_EXE_INFO, char *path, char *name, long long *text_start,
           long long *text_end, long long *data_start, long long *data_end, long long *bss_start,
           long long *bss_end, int *check, text_length path_length, text_length name_length) {
  PAPI_option_t option;
  *check = PAPI_get_opt(PAPI_EXEINFO, &option);
  if (*check != PAPI_OK) return;
  const PAPI_address_map_t *map = &option.exe_info->address_info;
  to_fortran(path, path_length, option.exe_info->fullname);
  to_fortran(name, name_length, map->name);
  *text_start = (intptr_t)map->text_start;
  *text_end = (intptr_t)map->text_end;
  *data_start = (intptr_t)map->data_start;
  *data_end = (intptr_t)map->data_end;
  *bss_start = (intptr_t)map->bss_start;
  *bss_end = (intptr_t)map->bss_end;
}

SUBROUTINE(get_dmem_info, GET_DMEM_INFO, PAPI_dmem_info_t *values, int *check) {
  *check = PAPI_get_dmem_info(values);
}

/* A handle does not fit Fortran's integer, so the type's id stands for it. */
static void *handles[PAPI_DEV_TYPE_ID__MAX_NUM];

static void *handle_of(int id) {
  if (id < 0 || id >= PAPI_DEV_TYPE_ID__MAX_NUM) return NULL;
  return __atomic_load_n(&handles[id], __ATOMIC_RELAXED);
}

SUBROUTINE(enum_dev_type, ENUM_DEV_TYPE, const int *modifier, int *id, int *check) {
  void *handle;
  *check = PAPI_enum_dev_type(*modifier, &handle);
  if (*check == PAPI_OK)
    *check = PAPI_get_dev_type_attr(handle, PAPI_DEV_TYPE_ATTR__INT_PAPI_ID, id);
  if (*check == PAPI_OK) __atomic_store_n(&handles[*id], handle, __ATOMIC_RELAXED);
}

SUBROUTINE(get_dev_type_attr, GET_DEV_TYPE_ATTR, const int *id, const int *attribute, int *value,
           char *text, int *check, text_length length) {
  const char *found = "";
  int is_text =
      *attribute == PAPI_DEV_TYPE_ATTR__CHAR_NAME || *attribute == PAPI_DEV_TYPE_ATTR__CHAR_STATUS;
  *check = PAPI_get_dev_type_attr(handle_of(*id), (PAPI_dev_type_attr_e)*attribute,
                                  is_text ? (void *)&found : value);
  if (is_text) to_fortran(text, length, found);
}

SUBROUTINE(get_dev_attr, GET_DEV_ATTR, const int *id, const int *device, const int *attribute,
           int *value, char *text, int *check, text_length length) {
  const char *found = "";
  int is_text = *attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME;
  *check = PAPI_get_dev_attr(handle_of(*id), *device, (PAPI_dev_attr_e)*attribute,
                             is_text ? (void *)&found : value);
  if (is_text) to_fortran(text, length, found);
}
