// A recording in other tools' formats.
#pragma once

#include "profile/names/profile.h"
#include "profile/views/export_file.h"

namespace tare::cli::profile {

using Exporter = void (*)(Profile &profile, ExportFile &file);

// Reads the recording a second time, for the raw addresses.
void export_perf_data(Profile &profile, ExportFile &file);
void export_folded(Profile &profile, ExportFile &file);
// pprof's profile.proto, not compressed.
void export_pprof(Profile &profile, ExportFile &file);
// The Trace Event Format, which is JSON.
void export_trace(Profile &profile, ExportFile &file);

}  // namespace tare::cli::profile
