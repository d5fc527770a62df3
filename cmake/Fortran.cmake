# Turns Fortran on if there is a compiler. It cannot link with another compiler's sanitizers.
if(TARE_BUILD_FORTRAN AND NOT TARE_SANITIZE)
  if(CMAKE_Fortran_COMPILER)  # a toolchain file may name one that is not installed
    find_program(TARE_FORTRAN ${CMAKE_Fortran_COMPILER} NO_CACHE)
  elseif(NOT CMAKE_CROSSCOMPILING)
    include(CheckLanguage)
    unset(CMAKE_Fortran_COMPILER CACHE)  # look again, as one may have been installed since
    check_language(Fortran)
    set(TARE_FORTRAN ${CMAKE_Fortran_COMPILER})
  endif()
  if(TARE_FORTRAN)
    enable_language(Fortran)
  endif()
endif()
