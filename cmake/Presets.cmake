# tare_embed_presets(OUTPUT) writes a C file that holds src/events/presets/*.presets as strings.
function(tare_embed_presets output)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/events/presets/*.presets)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(path ${files})
    get_filename_component(name ${path} NAME)
    file(SIZE ${path} size)
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND entries "    {\"${name}\", {\"${escaped}\", ${size}}},\n")
  endforeach()
  list(LENGTH files count)
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "events/preset_file.h"

const struct preset_file builtin_preset_files[] = {
@entries@};
const size_t builtin_preset_file_count = @count@;
]])
endfunction()
