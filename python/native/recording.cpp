#include <tare/recording.h>

#include <memory>
#include <vector>

#include "native.h"

namespace tare::python {
namespace {

// Gives the samples as rows of 64-bit words, in the order that tare.frames.samples() names them,
// then the records lost and whether the recording is complete.
nb::tuple read_samples(const nb::bytes &path) {
  tare_recording *opened = nullptr;
  check(tare_recording_open(&opened, path.c_str()));
  const std::unique_ptr<tare_recording, void (*)(tare_recording *)> recording(opened,
                                                                              tare_recording_close);
  const uint64_t start = tare_recording_origin(opened)->start_time;
  std::vector<int64_t> words;
  uint64_t lost = 0;
  const tare_record *record = nullptr;
  while (check(tare_recording_next(opened, &record))) {
    if (record->type == TARE_RECORD_LOST) lost += reinterpret_cast<const tare_gap *>(record)->count;
    if (record->type != TARE_RECORD_SAMPLE) continue;
    const auto *sample = reinterpret_cast<const tare_sample *>(record);
    words.insert(words.end(),
                 {static_cast<int64_t>(record->time - start), record->pid, record->tid, record->cpu,
                  static_cast<int64_t>(sample->ip), static_cast<int64_t>(sample->period),
                  (record->flags & TARE_IN_KERNEL) != 0, (record->flags & TARE_ROUGH_TIME) != 0});
  }
  return nb::make_tuple(nb::bytes(words.data(), words.size() * sizeof(int64_t)), lost,
                        tare_recording_ending(opened) == TARE_ENDING_COMPLETE);
}

}  // namespace

void bind_recording(nb::module_ &module) {
  module.def("read_samples", read_samples);
  module.attr("RECORDING_MAGIC") = nb::bytes(TARE_RECORDING_MAGIC);
}

}  // namespace tare::python
