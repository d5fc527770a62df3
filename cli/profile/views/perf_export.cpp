// perf.data, version 2: a header, one event's attributes, the kernel's records, and "features".
#include <linux/perf_event.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <unordered_set>

#include "profile/views/exports.h"

namespace tare::cli::profile {
namespace {

struct FileSection {
  uint64_t offset, size;
};

struct FileHeader {
  uint64_t magic = 0x32454c4946524550;  // "PERFILE2"
  uint64_t size = sizeof(FileHeader);
  uint64_t attr_size = 0;
  FileSection attrs{}, data{}, event_types{};
  uint64_t features[4] = {};
};

enum Feature : uint8_t { host_name = 3, os_release = 4, architecture = 6, event_names = 12 };

constexpr uint16_t mmap_has_build_id = 1 << 14;
constexpr size_t most_build_id_bytes = 20;
constexpr size_t most_chain_entries = 4096;  // a record's size has 16 bits
constexpr size_t most_name_bytes = 4095;

// For a stack's missing callers, in the first page, where no program has code.
constexpr uint64_t truncated_address = 0x100, not_unwound_address = 0x200;

template <typename... Values>
std::string packed(const Values &...values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char *>(&values), sizeof values), ...);
  return bytes;
}

std::string padded(std::string text) {
  text.resize(std::min(text.size(), most_name_bytes));
  text.resize(text.size() / 8 * 8 + 8);
  return text;
}

std::string with_length(const std::string &text) {
  const std::string body = padded(text);
  return packed(static_cast<uint32_t>(body.size())) + body;
}

perf_event_attr attributes_of(const Recording &recording) {
  const tare_sampling &sampling = recording.sampling();
  perf_event_attr attr{};
  // Older versions of perf refuse attributes longer than they know.
  attr.size = PERF_ATTR_SIZE_VER5;
  attr.type = static_cast<uint32_t>(sampling.type);
  attr.config = sampling.config;
  attr.sample_period = sampling.period;
  attr.precise_ip = sampling.precision & 3;
  attr.exclude_kernel = !recording.has(TARE_SAMPLE_KERNEL);
  attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
  attr.sample_type =
      PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
  if (recording.has(TARE_SAMPLE_CALL_CHAIN)) attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
  if (recording.has(TARE_SAMPLE_MEMORY))
    attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
  if (recording.has(TARE_SAMPLE_REGISTERS) && sampling.register_mask) {
    attr.sample_type |= PERF_SAMPLE_REGS_INTR;
    attr.sample_regs_intr = sampling.register_mask;
  }
  return attr;
}

class PerfRecords {
 public:
  PerfRecords(Profile &profile, const perf_event_attr &attr, ExportFile &file)
      : profile_(profile), code_(profile.recording), attr_(attr), file_(file) {}

  void add_kernel();
  void add(const tare_record &record);

 private:
  void write(uint32_t type, uint16_t misc, const std::string &body) {
    file_.write(packed(perf_event_header{
        type, misc, static_cast<uint16_t>(sizeof(perf_event_header) + body.size())}));
    file_.write(body);
  }
  uint64_t address_for(const tare_sample &sample, uint64_t address, bool in_kernel);
  std::string chain_of(const tare_sample &sample);
  uint64_t missing_callers_of(const tare_record &sample);
  void add_sample(const tare_sample &sample);
  void add_mapping(const tare_mapping &mapping);

  Profile &profile_;
  Code code_;  // as of the record at hand
  const perf_event_attr &attr_;
  ExportFile &file_;
  std::unordered_set<int> with_stand_ins_;  // processes
};

// perf takes names from the running kernel for any mapping of this name, so there is one only if
// that kernel is the recorded one.
void PerfRecords::add_kernel() {
  if (!profile_.recording.has(TARE_SAMPLE_KERNEL)) return;
  const std::optional<Symbol> code = profile_.binary(Code::kernel).extent();
  if (!code) return;
  write(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
        packed(int32_t{-1}, int32_t{0}, code->start, code->end - code->start, code->start) +
            padded("[kernel.kallsyms]" + code->name));
}

// perf would name an address by the latest mapping, so one that may have had another becomes 0.
uint64_t PerfRecords::address_for(const tare_sample &sample, uint64_t address, bool in_kernel) {
  return !in_kernel && code_.has_moved(sample.record, address) ? 0 : address;
}

// The address of a last frame that perf shows as being in [truncated] or [not unwound]; or 0.
uint64_t PerfRecords::missing_callers_of(const tare_record &sample) {
  if (!(sample.flags & (TARE_STACK_TOO_DEEP | TARE_STACK_NOT_UNWOUND))) return 0;
  if (with_stand_ins_.insert(sample.pid).second) {
    for (const auto &[address, binary] : {std::pair{truncated_address, Code::too_deep},
                                          std::pair{not_unwound_address, Code::not_unwound}}) {
      write(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
            packed(sample.pid, sample.pid, address, uint64_t{1}, uint64_t{0}) +
                padded(code_.binaries()[binary].path));
    }
  }
  return sample.flags & TARE_STACK_TOO_DEEP ? truncated_address : not_unwound_address;
}

std::string PerfRecords::chain_of(const tare_sample &sample) {
  const uint64_t *addresses = sample.chain_length ? sample.chain : &sample.ip;
  const size_t length = std::clamp<size_t>(sample.chain_length, 1, most_chain_entries);
  const size_t in_kernel =
      sample.chain_length ? sample.kernel_depth : (sample.record.flags & TARE_IN_KERNEL) != 0;
  std::string chain;
  for (size_t i = 0; i < length; i++) {
    if (i == 0 || i == in_kernel)
      chain +=
          packed(static_cast<uint64_t>(i < in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER));
    chain += packed(address_for(sample, addresses[i], i < in_kernel));
  }
  if (const uint64_t root = missing_callers_of(sample.record)) {
    if (in_kernel >= length) chain += packed(static_cast<uint64_t>(PERF_CONTEXT_USER));
    chain += packed(root);
  }
  return packed(uint64_t{chain.size() / sizeof(uint64_t)}) + chain;
}

void PerfRecords::add_sample(const tare_sample &sample) {
  const tare_record &record = sample.record;
  const bool memory = attr_.sample_type & PERF_SAMPLE_ADDR;
  std::string body = packed(address_for(sample, sample.ip, record.flags & TARE_IN_KERNEL),
                            record.pid, record.tid, record.time);
  if (memory) body += packed(sample.address);
  body += packed(
      record.cpu, uint32_t{0},
      profile_.coverage.weight_of(record.time, sample.period, record.flags & TARE_IN_KERNEL));
  if (attr_.sample_type & PERF_SAMPLE_CALLCHAIN) body += chain_of(sample);
  if (memory) body += packed(sample.latency, sample.data_source);
  if (attr_.sample_type & PERF_SAMPLE_REGS_INTR) {
    const bool whole =
        static_cast<int>(sample.register_count) == __builtin_popcountll(attr_.sample_regs_intr);
    body += packed(uint64_t{whole ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_NONE});
    for (uint32_t i = 0; whole && i < sample.register_count; i++)
      body += packed(sample.registers[i]);
  }
  const uint16_t mode =
      record.flags & TARE_IN_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  write(PERF_RECORD_SAMPLE, mode | (record.flags & TARE_EXACT_IP ? PERF_RECORD_MISC_EXACT_IP : 0),
        body);
}

void PerfRecords::add_mapping(const tare_mapping &mapping) {
  const Identity identity = profile_.recording.identity_of(mapping);
  const std::string hex =
      identity.build_id.size() <= 2 * most_build_id_bytes ? identity.build_id : "";
  std::string id = packed(static_cast<uint8_t>(hex.size() / 2), uint8_t{0}, uint16_t{0});
  for (size_t i = 0; i + 1 < hex.size(); i += 2)
    id += static_cast<char>(std::strtoul(hex.substr(i, 2).c_str(), nullptr, 16));
  id.resize(4 + most_build_id_bytes);

  // Without a build id, perf would take names from whatever now has the path.
  std::string path = mapping.path;
  if (hex.empty() && identity.kind != Identity::Kind::no_file &&
      !profile_.binary(profile_.code.binary_for(identity)).problem().empty()) {
    path = identity.kind == Identity::Kind::vdso ? "[another vdso]" : path + " (not as recorded)";
  }
  write(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | (hex.empty() ? 0 : mmap_has_build_id),
        packed(mapping.record.pid, mapping.record.tid, mapping.start, mapping.length,
               mapping.offset) +
            id + packed(uint32_t{PROT_READ | PROT_EXEC}, uint32_t{MAP_PRIVATE}) + padded(path));
}

void PerfRecords::add(const tare_record &record) {
  code_.follow(record);
  switch (record.type) {
    case TARE_RECORD_SAMPLE:
      return add_sample(as<tare_sample>(record));
    case TARE_RECORD_MAPPING:
      return add_mapping(as<tare_mapping>(record));
    case TARE_RECORD_NAME:
    case TARE_RECORD_EXEC:
      return write(PERF_RECORD_COMM,
                   record.type == TARE_RECORD_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0,
                   packed(record.pid, record.tid) + padded(as<tare_task>(record).name));
    case TARE_RECORD_FORK: {
      const auto &task = as<tare_task>(record);
      with_stand_ins_.erase(record.pid);
      return write(PERF_RECORD_FORK, 0,
                   packed(record.pid, task.parent_pid, record.tid, task.parent_tid, record.time));
    }
    case TARE_RECORD_LOST:
      return write(PERF_RECORD_LOST, 0, packed(uint64_t{0}, as<tare_gap>(record).count));
    default:
      return;
  }
}

// A table of sections in the order of their features' numbers, and then their contents.
void write_features(const Recording &recording, const std::string &attr, FileHeader &header,
                    ExportFile &file) {
  const std::pair<Feature, std::string> features[] = {
      {host_name, with_length(recording.origin().host)},
      {os_release, with_length(recording.origin().kernel)},
      {architecture, with_length(recording.origin().architecture)},
      {event_names, packed(uint32_t{1}, static_cast<uint32_t>(attr.size())) + attr +
                        packed(uint32_t{0}) + with_length(recording.sampling().event)}};
  uint64_t offset = file.size() + std::size(features) * sizeof(FileSection);
  for (const auto &[feature, bytes] : features) {
    header.features[0] |= uint64_t{1} << feature;
    file.write(packed(FileSection{offset, bytes.size()}));
    offset += bytes.size();
  }
  for (const auto &[feature, bytes] : features) file.write(bytes);
}

}  // namespace

void export_perf_data(Profile &profile, ExportFile &file) {
  Recording &recording = profile.recording;
  const perf_event_attr attr = attributes_of(recording);
  const std::string attr_bytes = packed(attr).substr(0, attr.size);
  FileHeader header;
  header.attr_size = attr.size + sizeof(FileSection);
  header.attrs = {sizeof header, header.attr_size};
  file.write(packed(header) + attr_bytes + packed(FileSection{}));

  header.data.offset = file.size();
  PerfRecords records(profile, attr, file);
  records.add_kernel();
  recording.rewind();
  while (const tare_record *record = recording.next()) records.add(*record);
  header.data.size = file.size() - header.data.offset;

  write_features(recording, attr_bytes, header, file);
  file.rewrite_start(packed(header));
}

}  // namespace tare::cli::profile
