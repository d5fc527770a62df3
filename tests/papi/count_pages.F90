! Counts page faults through PAPI's Fortran calls, and passes strings both ways.
program count_pages
  implicit none
  include "f90papi.h"
  integer :: check, set, code, count, flags, device, number
  integer(8) :: faults(1), memory(PAPIF_DMEM_MAXVAL)
  character(PAPI_MAX_STR_LEN) :: name, long, short, note
  character(8) :: region = "touch"
  character(4) :: cut
  integer(1), pointer, volatile :: pages(:)

  check = PAPI_VER_CURRENT
  call PAPIF_library_init(check)
  if (check /= PAPI_VER_CURRENT) stop 1
  call PAPIF_event_code_to_name(PAPI_L1_DCM, cut, check)
  if (check /= PAPI_OK .or. cut /= "PAPI") stop 2
  name = "perf::PAGE-FAULTS"
  call PAPIF_event_name_to_code(name, code, check)
  call PAPIF_get_event_info(PAPI_TOT_INS, name, long, short, count, note, flags, check)
  if (check /= PAPI_OK .or. name /= "PAPI_TOT_INS" .or. len_trim(long) == 0) stop 3
  call PAPIF_get_dmem_info(memory, check)
  if (check /= PAPI_OK .or. memory(PAPIF_DMEM_PAGESIZE) < 4096) stop 4
  call PAPIF_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, device, check)
  call PAPIF_get_dev_attr(device, 0, PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT, number, name, check)
  if (check /= PAPI_OK .or. number < 1) stop 5

  set = PAPI_NULL
  call PAPIF_create_eventset(set, check)
  call PAPIF_add_event(set, code, check)
  call PAPIF_get_domain(set, number, PAPI_DOMAIN, check)
  if (check /= PAPI_OK .or. number /= PAPI_DOM_USER) stop 6
  call PAPIF_hl_region_begin(region, check)
  call PAPIF_start(set, check)
  ! Blocks that are each too small for a huge page.
  do count = 1, 10
    allocate(pages(100 * memory(PAPIF_DMEM_PAGESIZE)))
    pages = 1
  end do
  call PAPIF_stop(set, faults, check)
  if (check /= PAPI_OK) stop 7
  call PAPIF_hl_region_end("touch", check)
  if (check /= PAPI_OK) stop 8
  print *, faults(1)
end program
