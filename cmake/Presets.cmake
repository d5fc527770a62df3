# Sets `matches` to the initialisers of struct preset_match for a `match:` list of ours.
function(tare_index_matches list)
  set(matches "")
  if(NOT list MATCHES "^[A-Za-z]+-any$")
    string(REGEX MATCH "^[A-Za-z]+" vendor "${list}")
    string(REPLACE ", " ";" items "${list}")
    foreach(item IN LISTS items)
      if(NOT item MATCHES "^${vendor}-([1-9A-F][0-9A-F]*)-([0-9A-F]+)(\\.\\.([0-9A-F]+))?$")
        message(FATAL_ERROR "cannot index ${item} in the presets' list ${list}")
      endif()
      set(family ${CMAKE_MATCH_1})
      set(first ${CMAKE_MATCH_2})
      set(last "${CMAKE_MATCH_4}")
      if(last STREQUAL "")
        set(last ${first})
      endif()
      if(vendor STREQUAL "arm")
        set(family 0x${family})
      endif()
      string(APPEND matches "{${family}, 0x${first}, 0x${last}}, ")
    endforeach()
  endif()
  set(matches "${matches}" PARENT_SCOPE)
endfunction()

# Appends rows to a table, with the row of zeros that ends them, and notes where they begin.
macro(append_rows table rows)
  set(first_of_${table} ${count_of_${table}})
  string(APPEND ${table} "${${rows}}{0},\n")
  string(REGEX MATCHALL "{" added "${${rows}}{")
  list(LENGTH added added)
  math(EXPR count_of_${table} "${count_of_${table}} + ${added}")
endmacro()

# Appends to `entries`, `models` and `sections` the rows of the tables of events/tables/preset_file.h for one of our own
# files, which indent nothing and use no tabs. INDEX is its place in builtin_preset_files.
function(tare_index_presets text index)
  string(REGEX REPLACE "[][;\\]" "|" lines "${text}[cpu end]")  # these would upset a list
  string(REPLACE "\n" ";" lines "${lines}")
  set(offset 0)
  set(name "")
  foreach(line IN LISTS lines)
    if(line MATCHES "^\\|cpu ([^|]+)\\|")
      set(next_name ${CMAKE_MATCH_1})
      if(name)
        if(heading STREQUAL "")
          set(heading "{0}")
        endif()
        append_rows(entries own_entries)
        append_rows(models matches)
        string(APPEND sections "{${index}, ${first_of_entries}, ${first_of_models}, ${place}, "
               "{${body}, ${offset} - ${body}}, {${heading}}},\n")
      endif()
      set(name ${next_name})
      set(place "{${offset} + LENGTH(\"[cpu \"), LENGTH(\"${name}\")}")
      string(LENGTH "${line}" length)
      math(EXPR body "${offset} + ${length}")
      set(heading "")
      set(own_entries "")
      set(matches "")
      set(source 0)
    elseif(line MATCHES "^source:")
      set(source ${offset})
    elseif(line MATCHES "^(title|aliases|match|core-type|inherits)(: *)([^#]*[^# ])")
      string(MAKE_C_IDENTIFIER "${CMAKE_MATCH_1}" key)
      string(TOUPPER "${key}" key)
      string(APPEND heading "[STATEMENT_${key}] = {${offset} + "
             "LENGTH(\"${CMAKE_MATCH_1}${CMAKE_MATCH_2}\"), LENGTH(\"${CMAKE_MATCH_3}\")}, ")
      if(key STREQUAL "MATCH")
        tare_index_matches("${CMAKE_MATCH_3}")
      endif()
    elseif(line MATCHES "^(event +|group +|describe +|)([A-Za-z0-9_.]+) *[=|]")
      string(APPEND own_entries "{${offset}, ${source}, LENGTH(\"${CMAKE_MATCH_1}\"), "
             "LENGTH(\"${CMAKE_MATCH_2}\")},\n")
    elseif(line MATCHES "^[^#]" AND name)
      message(FATAL_ERROR "cannot index this line of the presets for ${name}: ${line}")
    endif()
    string(LENGTH "${line}" length)
    math(EXPR offset "${offset} + ${length} + 1")
  endforeach()
  foreach(result entries models sections count_of_entries count_of_models)
    set(${result} "${${result}}" PARENT_SCOPE)
  endforeach()
endfunction()

# tare_embed_presets(OUTPUT) writes a C file that holds src/events/presets/*.presets as strings,
# with an index, so that a program reads only the lines that it needs.
function(tare_embed_presets output)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/events/presets/*.presets)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(texts "")
  set(named_texts "")
  set(entries "")
  set(models "")
  set(count_of_entries 0)
  set(count_of_models 0)
  set(sections "")
  set(count 0)
  foreach(path ${files})
    get_filename_component(name ${path} NAME)
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND texts "static const char text${count}[] = \"${escaped}\";\n")
    string(APPEND named_texts "    {\"${name}\", SLICE(text${count})},\n")
    file(READ ${path} text)
    tare_index_presets("${text}" ${count})
    math(EXPR count "${count} + 1")
  endforeach()
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "events/tables/preset_file.h"

#define LENGTH(text) (sizeof(text) - 1)

@texts@
const struct preset_file builtin_preset_files[] = {
@named_texts@};
const size_t builtin_preset_file_count = @count@;

const struct preset_entry builtin_preset_entries[] = {
@entries@};
const struct preset_match builtin_preset_matches[] = {
@models@};
const struct preset_section builtin_preset_sections[] = {
@sections@};
const size_t builtin_preset_section_count = COUNT_OF(builtin_preset_sections);
]])
endfunction()
