# Run as a script: cmake -D LISTS=src/events/tables/lists -D OUTPUT=FILE -P EventTables.cmake
#
# Writes the vendors' lists as C strings, for vendor_table.c to include. A list's @key becomes one
# byte, 128 plus its place in index.def, and the files that few programs need are deflated.
cmake_minimum_required(VERSION 3.22)

file(READ ${LISTS}/index.def index)
string(REGEX MATCHALL "\nLIST\\([a-z0-9_]+" keys "${index}")
string(REPLACE "\nLIST(" "" keys "${keys}")
string(REGEX MATCHALL "P[A-Z]+_FILE\\([a-z_]+" files "${index}")

function(replace_keys variable)
  string(REPLACE "\n" " \n" text "${${variable}}")
  set(code 128)
  foreach(key IN LISTS keys)
    string(ASCII ${code} byte)
    string(REPLACE "@${key} " "${byte}" text "${text}")
    math(EXPR code "${code} + 1")
  endforeach()
  string(REPLACE " \n" "\n" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# Sets `hex` to the file's deflated bytes, without gzip's header, which has the time in it.
function(read_deflated file)
  file(ARCHIVE_CREATE OUTPUT ${file}.gz PATHS ${file} FORMAT raw COMPRESSION GZip
    COMPRESSION_LEVEL 9)
  file(READ ${file}.gz header LIMIT 4096 HEX)
  set(start 10)
  if(NOT header MATCHES "^1f8b0800")  # a name follows, up to a zero
    string(SUBSTRING ${header} 20 -1 name)
    string(REGEX MATCH "^(.[^0]|[^0]0)*00" name ${name})
    string(LENGTH "${name}" digits)
    math(EXPR start "10 + ${digits} / 2")
  endif()
  file(READ ${file}.gz hex OFFSET ${start} HEX)
  file(REMOVE ${file}.gz)
  set(hex "${hex}" PARENT_SCOPE)
endfunction()

set(source "")
foreach(entry IN LISTS files)
  string(REGEX REPLACE ".*\\(" "" name ${entry})
  file(READ ${LISTS}/${name}.events text)
  replace_keys(text)
  set(scratch ${OUTPUT}.${name})
  file(WRITE ${scratch} "${text}")
  file(SIZE ${scratch} size)
  if(entry MATCHES "^PACKED")
    read_deflated(${scratch})
  else()
    file(READ ${scratch} hex HEX)
  endif()
  file(REMOVE ${scratch})
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND source "static const char ${name}_bytes[] = \"${escaped}\";\n"
    "enum { ${name}_size = ${size} };\n")
endforeach()
file(WRITE ${OUTPUT} "${source}")
