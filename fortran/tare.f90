! Counter sets and named regions for Fortran 2008.
!
!   use tare
!   call tare_region_begin("solve")
!   call solve()
!   call tare_region_end("solve")
!
! Trailing blanks are no part of a name. A set's calls are functions that return what the C calls
! do: 0, a negative errno, or bits that say that some values are not exact.
module tare
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: tare_set, tare_detail, tare_region
  public :: tare_open, tare_close, tare_start, tare_read, tare_reset, tare_accumulate, tare_stop
  public :: tare_details, tare_event_count, tare_last_error, tare_version
  public :: tare_region_begin, tare_region_end
  public :: tare_region_handle, tare_region_enter, tare_region_leave

  ! The kind of a count, and the count that stands in for one that was not taken.
  integer, parameter, public :: tare_count = c_int64_t
  integer(tare_count), parameter, public :: TARE_MISSING = ibset(0_tare_count, 63)

  integer, parameter, public :: TARE_SOME_ESTIMATED = 1, TARE_SOME_NOT_COUNTED = 2, &
                                TARE_SOME_ROUNDED = 4
  integer, parameter, public :: TARE_EXACT = 0, TARE_ESTIMATED = 1, TARE_NOT_COUNTED = 2
  integer, parameter, public :: TARE_SCOPE_THREAD = 0, TARE_SCOPE_INHERIT = 1, &
                                TARE_SCOPE_PROCESS = 2, TARE_SCOPE_TASK = 3, TARE_SCOPE_CPU = 4
  integer, parameter, public :: TARE_FENCED = 1, TARE_NO_PARKING = 2, TARE_SYSCALL_READS = 4, &
                                TARE_REQUIRE_FAST = 8, TARE_REQUIRE_ALL = 16, &
                                TARE_ALLOW_MISSING = 32, TARE_WITH_KERNEL = 64, &
                                TARE_WITH_CHILDREN = 128, TARE_START_ON_EXEC = 256, &
                                TARE_NO_MULTIPLEXING = 512, TARE_PINNED = 1024, &
                                TARE_NO_INHERIT = 2048, TARE_IN_CGROUP = 4096, &
                                TARE_ONLY_THESE_SOCKETS = 8192, TARE_NET = 16384, &
                                TARE_IGNORE_ERRATA = 32768

  ! Returned for an array that is shorter than the set. tare_last_error() does not know of it.
  integer, parameter, public :: TARE_ARRAY_TOO_SHORT = -34  ! -ERANGE

  type :: tare_set
    private
    type(c_ptr) :: handle = c_null_ptr
    integer :: count = 0
  end type

  type :: tare_region
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  type :: tare_detail
    character(:), allocatable :: name, unit, cause, path
    integer(tare_count) :: value, raw
    real(c_double) :: real, coverage, overhead
    integer :: status
  end type

  type, bind(c) :: c_options
    integer(c_size_t) :: size
    integer(c_int64_t) :: flags = 0
    integer(c_int32_t) :: scope = 0, pid = 0
    type(c_ptr) :: cpus = c_null_ptr
  end type

  type, bind(c) :: c_detail
    type(c_ptr) :: name
    integer(c_int64_t) :: value, raw
    real(c_double) :: real
    type(c_ptr) :: unit
    integer(c_int64_t) :: enabled_ns, running_ns
    real(c_double) :: coverage
    integer(c_int32_t) :: status, path
    type(c_ptr) :: cause, path_reason
    integer(c_int64_t) :: error
    real(c_double) :: overhead
  end type

  ! One more than TARE_MAX_REGION_NAME, so that the library sees when a name is too long.
  integer, parameter :: longest_name = 4097

  abstract interface
    integer(c_int) function on_handle(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end function
    integer(c_int) function on_values(handle, values) bind(c)
      import
      type(c_ptr), value :: handle
      integer(c_int64_t) :: values(*)
    end function
    integer(c_int) function on_name(name) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
    end function
    type(c_ptr) function gives_text() bind(c)
      import
    end function
  end interface

  procedure(on_handle), bind(c, name="tare_close") :: c_close
  procedure(on_handle), bind(c, name="tare_start") :: c_start
  procedure(on_handle), bind(c, name="tare_reset") :: c_reset
  procedure(on_handle), bind(c, name="tare_event_count") :: c_event_count
  procedure(on_handle), bind(c, name="tare_region_enter") :: c_region_enter
  procedure(on_handle), bind(c, name="tare_region_leave") :: c_region_leave
  procedure(on_values), bind(c, name="tare_read") :: c_read
  procedure(on_values), bind(c, name="tare_accumulate") :: c_accumulate
  procedure(on_values), bind(c, name="tare_stop") :: c_stop
  procedure(on_name), bind(c, name="tare_region_begin") :: c_region_begin
  procedure(on_name), bind(c, name="tare_region_end") :: c_region_end
  procedure(gives_text), bind(c, name="tare_last_error") :: c_last_error
  procedure(gives_text), bind(c, name="tare_version") :: c_version

  interface
    integer(c_int) function c_open(handle, events, options) bind(c, name="tare_open")
      import
      type(c_ptr), intent(out) :: handle
      character(kind=c_char), intent(in) :: events(*)
      type(c_options), intent(in) :: options
    end function
    integer(c_int) function c_details(handle, details, size) bind(c, name="tare_details")
      import
      type(c_ptr), value :: handle
      type(c_detail) :: details(*)
      integer(c_size_t), value :: size
    end function
    type(c_ptr) function c_region_handle(name) bind(c, name="tare_region_handle")
      import
      character(kind=c_char), intent(in) :: name(*)
    end function
    type(c_ptr) function c_path_name(path) bind(c, name="tare_path_name")
      import
      integer(c_int), value :: path
    end function
    pure integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  ! Every procedure is recursive, which keeps its variables on the stack of the calling thread.

  recursive subroutine copy_text(from, text)
    type(c_ptr), intent(in) :: from
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    integer :: i
    call c_f_pointer(from, letters, [c_strlen(from)])
    allocate (character(size(letters)) :: text)
    do i = 1, size(letters)
      text(i:i) = letters(i)
    end do
  end subroutine

  ! Joining the name to a null would allocate, inside the region that is being measured.
  recursive subroutine terminate(name, buffer)
    character(*), intent(in) :: name
    character(longest_name + 1, c_char), intent(out) :: buffer
    integer :: length
    length = min(len_trim(name), longest_name)
    buffer(:length) = name(:length)
    buffer(length + 1:length + 1) = c_null_char
  end subroutine

  recursive integer function tare_open(set, events, flags, scope, pid, cpus) result(status)
    type(tare_set), intent(out) :: set
    character(*), intent(in) :: events
    integer, intent(in), optional :: flags, scope, pid
    character(*), intent(in), optional :: cpus
    character(kind=c_char), allocatable, target :: cpu_list(:)
    type(c_options) :: options
    options%size = c_sizeof(options)
    if (present(flags)) options%flags = flags
    if (present(scope)) options%scope = scope
    if (present(pid)) options%pid = pid
    if (present(cpus)) then
      allocate (cpu_list(len_trim(cpus) + 1))
      cpu_list(:) = transfer(trim(cpus)//c_null_char, cpu_list)
      options%cpus = c_loc(cpu_list)
    end if
    status = c_open(set%handle, trim(events)//c_null_char, options)
    if (status >= 0) set%count = c_event_count(set%handle)
  end function

  recursive integer function tare_close(set) result(status)
    type(tare_set), intent(inout) :: set
    status = c_close(set%handle)
    set = tare_set()
  end function

  recursive integer function tare_event_count(set) result(count)
    type(tare_set), intent(in) :: set
    count = set%count
  end function

  recursive integer function tare_start(set) result(status)
    type(tare_set), intent(in) :: set
    status = c_start(set%handle)
  end function

  recursive integer function tare_reset(set) result(status)
    type(tare_set), intent(in) :: set
    status = c_reset(set%handle)
  end function

  recursive integer function tare_read(set, values) result(status)
    type(tare_set), intent(in) :: set
    integer(tare_count), intent(inout), contiguous :: values(:)
    status = TARE_ARRAY_TOO_SHORT
    if (size(values) >= set%count) status = c_read(set%handle, values)
  end function

  recursive integer function tare_accumulate(set, totals) result(status)
    type(tare_set), intent(in) :: set
    integer(tare_count), intent(inout), contiguous :: totals(:)
    status = TARE_ARRAY_TOO_SHORT
    if (size(totals) >= set%count) status = c_accumulate(set%handle, totals)
  end function

  recursive integer function tare_stop(set, values) result(status)
    type(tare_set), intent(in) :: set
    integer(tare_count), intent(inout), contiguous :: values(:)
    status = TARE_ARRAY_TOO_SHORT
    if (size(values) >= set%count) status = c_stop(set%handle, values)
  end function

  recursive integer function tare_details(set, details) result(status)
    type(tare_set), intent(in) :: set
    type(tare_detail), allocatable, intent(out) :: details(:)
    type(c_detail) :: given(max(set%count, 1))
    integer :: i
    status = c_details(set%handle, given, c_sizeof(given(1)))
    allocate (details(merge(set%count, 0, status >= 0)))
    do i = 1, size(details)
      call copy_text(given(i)%name, details(i)%name)
      call copy_text(given(i)%unit, details(i)%unit)
      call copy_text(given(i)%cause, details(i)%cause)
      call copy_text(c_path_name(given(i)%path), details(i)%path)
      details(i)%value = given(i)%value
      details(i)%raw = given(i)%raw
      details(i)%real = given(i)%real
      details(i)%coverage = given(i)%coverage
      details(i)%overhead = given(i)%overhead
      details(i)%status = given(i)%status
    end do
  end function

  recursive function tare_last_error() result(text)
    character(:), allocatable :: text
    call copy_text(c_last_error(), text)
  end function

  recursive function tare_version() result(text)
    character(:), allocatable :: text
    call copy_text(c_version(), text)
  end function

  ! A mark's mistakes are named in the report, so `status` is seldom needed.

  recursive subroutine tare_region_begin(name, status)
    character(*), intent(in) :: name
    integer, intent(out), optional :: status
    character(longest_name + 1, c_char) :: buffer
    call terminate(name, buffer)
    call hand_over(c_region_begin(buffer), status)
  end subroutine

  recursive subroutine tare_region_end(name, status)
    character(*), intent(in) :: name
    integer, intent(out), optional :: status
    character(longest_name + 1, c_char) :: buffer
    call terminate(name, buffer)
    call hand_over(c_region_end(buffer), status)
  end subroutine

  recursive type(tare_region) function tare_region_handle(name) result(region)
    character(*), intent(in) :: name
    character(longest_name + 1, c_char) :: buffer
    call terminate(name, buffer)
    region%handle = c_region_handle(buffer)
  end function

  recursive subroutine tare_region_enter(region, status)
    type(tare_region), intent(in) :: region
    integer, intent(out), optional :: status
    call hand_over(c_region_enter(region%handle), status)
  end subroutine

  recursive subroutine tare_region_leave(region, status)
    type(tare_region), intent(in) :: region
    integer, intent(out), optional :: status
    call hand_over(c_region_leave(region%handle), status)
  end subroutine

  recursive subroutine hand_over(outcome, status)
    integer(c_int), value :: outcome
    integer, intent(out), optional :: status
    if (present(status)) status = outcome
  end subroutine

end module
