// Recordings in memory, and their blocks.
#pragma once

#include <sys/mman.h>

#include "software_test.h"
#include "support/samplers.h"

extern "C" {
#include "sampling/recording/block.h"
}

namespace support {

struct Reading {
  int opened = 0, ending = 0;
  Records records;
  tare_sample_totals totals{};
};

inline Reading read_recording(const std::string &path) {
  Reading reading;
  tare_recording *recording = nullptr;
  reading.opened = tare_recording_open(&recording, path.c_str());
  if (reading.opened < 0) return reading;
  for (const tare_record *record = nullptr; tare_recording_next(recording, &record) > 0;)
    reading.records.emplace_back(*record);
  reading.ending = tare_recording_ending(recording);
  reading.totals = *tare_recording_totals(recording);
  tare_recording_close(recording);
  return reading;
}

class MemoryFile {
 public:
  explicit MemoryFile(const std::string &bytes = "") : fd_(memfd_create("recording", MFD_CLOEXEC)) {
    if (write(fd_, bytes.data(), bytes.size()) < 0) abort();
  }
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile() { close(fd_); }

  int fd() const { return fd_; }
  std::string path() const { return "/proc/self/fd/" + std::to_string(fd_); }

 private:
  int fd_;
};

inline std::string bytes_of(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline Reading read_bytes(const std::string &bytes) {
  return read_recording(MemoryFile(bytes).path());
}

constexpr size_t kPreambleBytes = 12;

struct PlacedBlock : block {
  size_t start, end;
};

inline std::vector<PlacedBlock> blocks_of(const std::string &file) {
  std::vector<PlacedBlock> blocks;
  for (size_t at = kPreambleBytes; at < file.size(); at = blocks.back().end) {
    block header{};
    if (!block_take_header(reinterpret_cast<const unsigned char *>(&file[at]), &header)) abort();
    blocks.push_back({header, at, at + BLOCK_HEADER_BYTES + header.length});
  }
  return blocks;
}

}  // namespace support
