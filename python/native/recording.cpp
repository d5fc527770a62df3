#include <tare/recording.h>

#include <memory>
#include <vector>

#include "native.h"

namespace tare::python {
namespace {

using Recording = std::unique_ptr<tare_recording, void (*)(tare_recording *)>;

Recording open_recording(const nb::bytes &path) {
  tare_recording *opened = nullptr;
  check(tare_recording_open(&opened, path.c_str()));
  return {opened, tare_recording_close};
}

// The columns are in the order that tare.frames names them.
void add_row(const tare_record &record, uint64_t start, std::vector<uint64_t> &words) {
  const auto wide = [](int64_t number) { return static_cast<uint64_t>(number); };
  const uint64_t time = record.time - start;
  if (record.type == TARE_RECORD_SPAN) {
    const auto &span = reinterpret_cast<const tare_span &>(record);
    words.insert(words.end(),
                 {span.since - start, time, span.streams, span.cpu_ns, wide(span.events)});
  } else if (record.type == TARE_RECORD_USAGE) {
    const auto &usage = reinterpret_cast<const tare_usage &>(record);
    words.insert(words.end(), {time, wide(record.pid), wide(record.tid), usage.cpu_ns, usage.waits,
                               usage.preemptions, usage.faults});
  } else if (record.type == TARE_RECORD_SAMPLE) {
    const auto &sample = reinterpret_cast<const tare_sample &>(record);
    words.insert(words.end(), {time, wide(record.pid), wide(record.tid), wide(record.cpu),
                               sample.ip, sample.period, (record.flags & TARE_IN_KERNEL) != 0,
                               (record.flags & TARE_ROUGH_TIME) != 0, sample.stream});
  }
}

// Gives the records of one type as rows of 64-bit words, then the number of records lost, the
// ending and the notes.
nb::tuple read_records(const nb::bytes &path, uint32_t type) {
  const Recording recording = open_recording(path);
  const uint64_t start = tare_recording_origin(recording.get())->start_time;
  for (uint32_t other = TARE_RECORD_SAMPLE; other <= TARE_RECORD_USAGE; other++) {
    if (other != type && other != TARE_RECORD_LOST && other != TARE_RECORD_NOTE)
      check(tare_recording_skip(recording.get(), static_cast<int>(other)));
  }
  std::vector<uint64_t> words;
  uint64_t lost = 0;
  nb::list notes;
  const tare_record *record = nullptr;
  while (check(tare_recording_next(recording.get(), &record))) {
    if (record->type == TARE_RECORD_LOST) lost += reinterpret_cast<const tare_gap *>(record)->count;
    if (record->type == TARE_RECORD_NOTE)
      notes.append(nb::bytes(reinterpret_cast<const tare_note *>(record)->text));
    add_row(*record, start, words);
  }
  return nb::make_tuple(nb::bytes(words.data(), words.size() * sizeof(uint64_t)), lost,
                        tare_recording_ending(recording.get()), notes);
}

nb::list read_streams(const nb::bytes &path) {
  const Recording recording = open_recording(path);
  const tare_sampling &sampling = *tare_recording_sampling(recording.get());
  nb::list streams;
  for (size_t i = 0; i < sampling.stream_count; i++) {
    const tare_stream &stream = *sampling.streams[i];
    streams.append(
        nb::make_tuple(nb::bytes(stream.event), stream.role, stream.share, stream.on_cpus != 0));
  }
  return streams;
}

}  // namespace

void bind_recording(nb::module_ &module) {
  module.def("read_records", read_records);
  module.def("read_streams", read_streams);
  module.attr("RECORDING_MAGIC") = nb::bytes(TARE_RECORDING_MAGIC);
  module.attr("RECORD_SAMPLE") = static_cast<int>(TARE_RECORD_SAMPLE);
  module.attr("RECORD_SPAN") = static_cast<int>(TARE_RECORD_SPAN);
  module.attr("RECORD_USAGE") = static_cast<int>(TARE_RECORD_USAGE);
  module.attr("ENDING_CUT_SHORT") = static_cast<int>(TARE_ENDING_CUT_SHORT);
  module.attr("ENDING_DAMAGED") = static_cast<int>(TARE_ENDING_DAMAGED);
}

}  // namespace tare::python
