// What a recording holds, and what it cost.
#pragma once

#include <string>

#include "record/excerpt_writer.h"

namespace tare::cli::sampling {

// The figures are those of `file`. `excerpts` is null without --keep.
std::string summary_text(const Session &session, const WrittenFile &file,
                         const ExcerptWriter *excerpts);
std::string summary_json(const Session &session, const WrittenFile &file,
                         const ExcerptWriter *excerpts);

}  // namespace tare::cli::sampling
