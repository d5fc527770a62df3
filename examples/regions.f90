! Regions and a counter set. Run it with `tare run -- ./regions_fortran`.
program regions
  use tare
  implicit none

  integer, parameter :: n = 400, steps = 20
  real, allocatable :: grid(:, :), next(:, :)
  type(tare_set) :: set
  integer(tare_count) :: faults(1)
  integer :: step

  if (tare_open(set, "page-faults") /= 0) call give_up()
  if (tare_start(set) /= 0) call give_up()

  call tare_region_begin("set up")
  allocate (grid(n, n), next(n, n), source=0.0)
  grid(1, :) = 100
  next(:, :) = grid
  call tare_region_end("set up")

  do step = 1, steps
    call tare_region_begin("step")
    call tare_region_begin("relax")
    next(2:n - 1, 2:n - 1) = (grid(:n - 2, 2:n - 1) + grid(3:, 2:n - 1) + &
                              grid(2:n - 1, :n - 2) + grid(2:n - 1, 3:)) / 4
    call tare_region_end("relax")
    grid(:, :) = next
    call tare_region_end("step")
  end do

  if (tare_stop(set, faults) /= 0) call give_up()
  print "(a, f0.2, a, i0, a)", "temperature ", grid(2, n / 2), ", ", faults(1), " page faults"
  if (tare_close(set) /= 0) call give_up()

contains

  subroutine give_up()
    print "(a)", tare_last_error()
    error stop 1
  end subroutine

end program
