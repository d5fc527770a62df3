// pprof's profile.proto. A message's fields may come in any order, so each entry of a table is
// written when it is first needed.
#include <algorithm>
#include <map>
#include <string_view>
#include <unordered_map>

#include "profile/views/caveats.h"
#include "profile/views/exports.h"
#include "profile/views/hot_spots.h"
#include "support/text.h"

namespace tare::cli::profile {
namespace {

// The format needs only two of the wire types of protocol buffers.
class Message {
 public:
  Message &number(int field, uint64_t value) {
    put(field << 3);
    put(value);
    return *this;
  }
  Message &bytes(int field, std::string_view value) {
    put(field << 3 | 2);
    put(value.size());
    encoded_ += value;
    return *this;
  }
  Message &message(int field, const Message &value) { return bytes(field, value.encoded_); }
  Message &numbers(int field, const std::vector<uint64_t> &values) {
    Message packed;
    for (const uint64_t value : values) packed.put(value);
    return message(field, packed);
  }

  const std::string &encoded() const { return encoded_; }

 private:
  void put(uint64_t value) {
    for (; value >= 0x80; value >>= 7) encoded_ += static_cast<char>(value | 0x80);
    encoded_ += static_cast<char>(value);
  }

  std::string encoded_;
};

// The numbers of each message's fields.
// clang-format off
struct OfProfile {
  enum { sample_type = 1, sample, mapping, location, function, string_table, time_nanos = 9,
         duration_nanos, period_type, period, comment };
};
struct OfValueType { enum { type = 1, unit }; };
struct OfSample { enum { location_id = 1, value, label }; };
struct OfLabel { enum { key = 1, str }; };
struct OfMapping {
  enum { id = 1, memory_limit = 3, filename = 5, build_id, has_functions, has_filenames,
         has_line_numbers, has_inline_frames };
};
struct OfLocation { enum { id = 1, mapping_id, address, line }; };
struct OfLine { enum { function_id = 1, line }; };
struct OfFunction { enum { id = 1, name, filename = 4 }; };
// clang-format on

// For each of a thread's samples, the kind of the request in which it fell.
using KindsOfSamples = std::vector<Index>;

std::vector<KindsOfSamples> kinds_of_samples(const Profile &profile) {
  std::vector<KindsOfSamples> kinds(profile.threads.size());
  if (profile.kinds.empty()) return kinds;
  for (Index thread = 0; thread < kinds.size(); thread++)
    kinds[thread].resize(profile.threads[thread].samples.size(), none);
  const Requests requests(profile);
  for (const Request *request : requests.all.slowest_first) {
    for (const Segment *segment : request->segments) {
      const std::vector<Sample> &samples = profile.threads[segment->thread].samples;
      for (auto sample = first_from(samples, segment->start);
           sample != samples.end() && sample->time < segment->end; ++sample) {
        if (!(sample->flags & TARE_ROUGH_TIME))
          kinds[segment->thread][sample - samples.begin()] = request->kind;
      }
    }
  }
  return kinds;
}

class Pprof {
 public:
  Pprof(const Profile &profile, ExportFile &file);

  void add_thread(const Thread &thread, const KindsOfSamples &kinds);
  void add_unsampled(uint64_t weight);
  void add_comment(const std::string &comment) {
    file_.write(Message().number(OfProfile::comment, text(comment)).encoded());
  }

 private:
  void add(int field, const Message &entry) {
    file_.write(Message().message(field, entry).encoded());
  }
  uint64_t text(const std::string &value);
  Message value_type(const std::string &type, const char *unit);
  uint64_t mapping_for(Index binary);
  Message line_of(const std::string &function, const std::optional<SourceLine> &line);
  uint64_t location_for(Index place);

  const Profile &profile_;
  ExportFile &file_;
  std::unordered_map<std::string, uint64_t> texts_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> functions_;  // by name and file
  std::vector<bool> has_mapping_, has_location_;
};

Pprof::Pprof(const Profile &profile, ExportFile &file)
    : profile_(profile),
      file_(file),
      has_mapping_(profile.code.binaries().size()),
      has_location_(profile.code.places().size()) {
  const Recording &recording = profile.recording;
  text("");
  const Message weight = value_type(recording.periods_are_ns() ? "cpu" : recording.sampling().event,
                                    recording.periods_are_ns() ? "nanoseconds" : "count");
  file_.write(Message()
                  .message(OfProfile::sample_type, value_type("samples", "count"))
                  .message(OfProfile::sample_type, weight)
                  .message(OfProfile::period_type, weight)
                  .number(OfProfile::period, recording.totals().period)
                  .number(OfProfile::time_nanos, recording.origin().start_unix_ns)
                  .number(OfProfile::duration_nanos, recording.totals().elapsed_ns)
                  .encoded());
  // pprof takes the first mapping for the program, which is also the first file to be mapped.
  const std::vector<Identity> &binaries = profile.code.binaries();
  const auto program = std::find_if(binaries.begin(), binaries.end(), [](const Identity &each) {
    return each.kind == Identity::Kind::file;
  });
  if (program != binaries.end()) mapping_for(static_cast<Index>(program - binaries.begin()));
}

// A string must be UTF-8, and pprof prints it as it is.
uint64_t Pprof::text(const std::string &value) {
  const auto [found, is_new] = texts_.try_emplace(value, texts_.size());
  if (is_new) file_.write(Message().bytes(OfProfile::string_table, terminal_safe(value)).encoded());
  return found->second;
}

Message Pprof::value_type(const std::string &type, const char *unit) {
  const uint64_t type_text = text(type);
  return Message().number(OfValueType::type, type_text).number(OfValueType::unit, text(unit));
}

// It claims to have all its names, or pprof would take them from whatever now has the path.
uint64_t Pprof::mapping_for(Index binary) {
  const uint64_t id = uint64_t{binary} + 1;
  if (has_mapping_[binary]) return id;
  has_mapping_[binary] = true;
  const Identity &identity = profile_.code.binaries()[binary];
  Message mapping;
  mapping.number(OfMapping::id, id).number(OfMapping::memory_limit, UINT64_MAX);
  mapping.number(OfMapping::filename, text(identity.path));
  mapping.number(OfMapping::build_id, text(identity.build_id));
  for (const int field : {OfMapping::has_functions, OfMapping::has_filenames,
                          OfMapping::has_line_numbers, OfMapping::has_inline_frames})
    mapping.number(field, 1);
  add(OfProfile::mapping, mapping);
  return id;
}

Message Pprof::line_of(const std::string &function, const std::optional<SourceLine> &line) {
  const uint64_t name = text(function), file = line ? text(line->file) : 0;
  const auto [found, is_new] = functions_.try_emplace({name, file}, functions_.size() + 1);
  if (is_new) {
    add(OfProfile::function, Message()
                                 .number(OfFunction::id, found->second)
                                 .number(OfFunction::name, name)
                                 .number(OfFunction::filename, file));
  }
  return Message()
      .number(OfLine::function_id, found->second)
      .number(OfLine::line, line ? line->number : 0);
}

uint64_t Pprof::location_for(Index place) {
  const uint64_t id = uint64_t{place} + 1;
  if (has_location_[place]) return id;
  has_location_[place] = true;
  const Place &known = profile_.code.places()[place];
  Message location;
  location.number(OfLocation::id, id).number(OfLocation::address, known.offset);
  location.number(OfLocation::mapping_id, mapping_for(known.binary));
  location.message(OfLocation::line, line_of(profile_.function(profile_.function_of(place)).name,
                                             profile_.line_of(place)));
  add(OfProfile::location, location);
  return id;
}

void Pprof::add_thread(const Thread &thread, const KindsOfSamples &kinds) {
  std::map<std::pair<Index, Index>, SampleSum> sums;  // by stack and kind
  for (size_t i = 0; i < thread.samples.size(); i++)
    sums[{thread.samples[i].stack, kinds.empty() ? none : kinds[i]}].add(thread.samples[i].weight);
  const std::vector<Frame> &frames = profile_.code.frames();
  for (const auto &[key, sample_sum] : sums) {
    std::vector<uint64_t> locations;
    for (Index frame = key.first; frame != none; frame = frames[frame].caller)
      locations.push_back(location_for(frames[frame].place));
    Message sample;
    sample.numbers(OfSample::location_id, locations);
    sample.numbers(OfSample::value, {sample_sum.samples, sample_sum.weight});
    const auto label = [&](const char *name, const std::string &value) {
      if (value.empty()) return;
      const uint64_t name_text = text(name);
      sample.message(OfSample::label,
                     Message().number(OfLabel::key, name_text).number(OfLabel::str, text(value)));
    };
    label("thread", thread.name);
    label("pid", std::to_string(thread.pid));
    label("tid", std::to_string(thread.tid));
    if (key.second != none) label("kind", profile_.kinds[key.second].name);
    add(OfProfile::sample, sample);
  }
}

void Pprof::add_unsampled(uint64_t weight) {
  const uint64_t id = has_location_.size() + 1;
  const Message line = line_of(unsampled_name, std::nullopt);
  add(OfProfile::location, Message().number(OfLocation::id, id).message(OfLocation::line, line));
  add(OfProfile::sample,
      Message().numbers(OfSample::location_id, {id}).numbers(OfSample::value, {0, weight}));
}

}  // namespace

void export_pprof(Profile &profile, ExportFile &file) {
  Pprof pprof(profile, file);
  const std::vector<KindsOfSamples> kinds = kinds_of_samples(profile);
  for (Index thread = 0; thread < kinds.size(); thread++)
    pprof.add_thread(profile.threads[thread], kinds[thread]);
  const SampleTotal whole = sample_total_of(profile);
  if (whole.unsampled) pprof.add_unsampled(whole.unsampled);
  for (const std::string &note : caveats_on(profile, whole, Mentions(profile)))
    pprof.add_comment(note);
}

}  // namespace tare::cli::profile
