# Writes fpapi.h, f77papi.h and f90papi.h from papi.h, so that no constant is stated twice.
# The values are read from assembly, as a cross-compiler's programs cannot be run.
#
#   cmake -DCOMPILER=cc -DHEADERS=papi/include -DOUT=folder -P includes.cmake

file(READ ${HEADERS}/papi.h text)
file(READ ${HEADERS}/papiStdEventDefs.h presets)
string(APPEND text "${presets}")
string(REGEX REPLACE "/\\*([^*]|\\*+[^*/])*\\*+/" "" text "${text}")
string(REGEX MATCHALL "[A-Z_]*PAPIF?_[A-Za-z0-9_]+\\(?" names "${text}")
list(FILTER names INCLUDE REGEX "^PAPI[A-Z0-9_]+$")
list(REMOVE_DUPLICATES names)
# These serve only C's structs and calls, and a program may have its own of the same name.
list(FILTER names EXCLUDE REGEX "_MASK$|^PAPI_(ENUM|PRESET|NTV)_")
list(FILTER names EXCLUDE REGEX "^PAPI_(VENDOR|MH_TYPE|LOCATION|[A-Z]+TYPE|TIMESCOPE)_")

set(source "#include \"papi.h\"\nvoid constants(void) {\n")
foreach(name IN LISTS names)
  string(APPEND source "__asm__(\"\\n.ascii \\\"@${name} %0\\\"\" : : \"i\"((int)(${name})));\n")
endforeach()
file(WRITE constants.c "${source}}\n")
execute_process(COMMAND ${COMPILER} -S -I${HEADERS} -o - constants.c
  OUTPUT_VARIABLE assembly COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "@PAPI[A-Z0-9_]+ [$#]?-?[0-9]+" constants "${assembly}")

set(fpapi "! The constants of PAPI, for preprocessed Fortran.\n")
set(f77papi "! The constants of PAPI, for fixed or free form.\n")
set(f90papi "! The constants of PAPI, for Fortran 90 and later.\n")
foreach(constant IN LISTS constants)
  string(REGEX MATCH "@([^ ]+) [$#]?(.+)" constant "${constant}")
  set(name ${CMAKE_MATCH_1})
  string(REPLACE "-2147483648" "(-2147483647-1)" value ${CMAKE_MATCH_2})  # no literal is that low
  string(APPEND fpapi "#define ${name} ${value}\n")
  string(APPEND f77papi "      INTEGER ${name}\n      PARAMETER (${name}=${value})\n")
  string(APPEND f90papi "      INTEGER,PARAMETER::${name}=${value}\n")
endforeach()
foreach(file fpapi f77papi f90papi)
  file(WRITE ${OUT}/${file}.h "${${file}}")
endforeach()
