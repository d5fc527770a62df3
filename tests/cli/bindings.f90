! Uses every call of the module, and stops with the name of the first check that fails.
program bindings
  use tare
  implicit none

  type(tare_set) :: set
  type(tare_detail), allocatable :: details(:)
  type(tare_region) :: region
  integer(tare_count) :: values(2), totals(2), short(1)
  character(40) :: name
  integer :: i, status

  name = "page-faults, no-such-event"
  call expect(tare_open(set, name) < 0, "an unknown name fails")
  call expect(index(tare_last_error(), '"no-such-event"') > 0, "the error names it")
  call expect(tare_start(set) < 0, "a set that did not open cannot start")
  call expect(tare_open(set, "cs", scope=TARE_SCOPE_CPU, cpus="zero  ") < 0, "a bad list of CPUs")
  call expect(index(tare_last_error(), '"zero"') > 0, "the list is trimmed")

  call expect(tare_open(set, name, flags=TARE_ALLOW_MISSING) == TARE_SOME_NOT_COUNTED, "open")
  call expect(tare_event_count(set) == 2, "count")
  call expect(tare_start(set) >= 0, "start")
  call touch(50)
  call expect(tare_read(set, values) == TARE_SOME_NOT_COUNTED, "read")
  call expect(abs(values(1) - 50) < 6 .and. values(2) == TARE_MISSING, "values")
  call expect(tare_read(set, short) == TARE_ARRAY_TOO_SHORT, "a short array")
  call expect(tare_reset(set) >= 0, "reset")
  totals = 0
  do i = 1, 2
    call touch(30)
    call expect(tare_accumulate(set, totals) >= 0, "accumulate")
  end do
  call expect(abs(totals(1) - 60) < 6, "totals")
  call touch(20)
  call expect(tare_stop(set, values) >= 0, "stop")
  call expect(abs(values(1) - 20) < 6, "final values")

  call expect(tare_details(set, details) >= 0, "details")
  call expect(details(1)%name == "page-faults" .and. len(details(1)%name) == 11, "name")
  call expect(details(1)%value == values(1) .and. details(1)%status == TARE_EXACT, "exact")
  call expect(details(1)%path == "syscall" .and. details(1)%coverage > 0.99, "path")
  call expect(details(2)%status == TARE_NOT_COUNTED .and. len(details(2)%cause) > 0, "cause")
  call expect(tare_close(set) == 0, "close")
  call expect(tare_close(set) == 0, "close again")

  region = tare_region_handle("inner   ")
  do i = 1, 4
    write (name, "(a, i0)") "step ", mod(i, 2)
    call tare_region_begin(name)
    call tare_region_enter(region)
    call touch(10)
    call tare_region_leave(region, status)
    call expect(status == 0, "leave")
    call tare_region_end(trim(name), status)
    call expect(status == 0, "padding is no part of a name")
  end do
  call tare_region_end("never", status)
  call expect(status < 0, "an end with no begin")
  call tare_region_begin(repeat("x", 9000), status)
  call expect(status < 0, "a name that is too long")
  call tare_region_end(repeat("x", 9000))
  print "(a)", tare_version()

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print "(4a)", "failed: ", what, ": ", tare_last_error()
    error stop 1
  end subroutine

  ! The block is too large for malloc to keep, and no two bytes share even a huge page.
  subroutine touch(pages)
    integer, intent(in) :: pages
    character, allocatable, volatile :: memory(:, :)
    allocate (memory(2097152, 50))
    memory(1, :pages) = "x"
  end subroutine

end program
