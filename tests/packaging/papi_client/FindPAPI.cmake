# Finds PAPI in the ways that tools' own modules do. PAPI_ROOT and CMAKE_PREFIX_PATH need no hint.
find_path(PAPI_INCLUDE_DIR papi.h HINTS ${PAPI_PREFIX}/include ${PAPI_DIR}/include)
find_library(PAPI_LIBRARY papi HINTS ${PAPI_PREFIX}/lib ${PAPI_DIR}/lib)
find_library(PAPI_ARCHIVE libpapi.a HINTS ${PAPI_PREFIX}/lib ${PAPI_DIR}/lib)

file(STRINGS ${PAPI_INCLUDE_DIR}/papi.h line REGEX "define[ \t]+PAPI_VERSION[ \t]+PAPI_VERSION_NUMBER")
string(REGEX REPLACE ".*\\(([0-9]+),([0-9]+),.*" "\\1.\\2" PAPI_VERSION "${line}")

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(PAPI
  REQUIRED_VARS PAPI_LIBRARY PAPI_ARCHIVE PAPI_INCLUDE_DIR VERSION_VAR PAPI_VERSION)
