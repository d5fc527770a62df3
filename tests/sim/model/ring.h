// The kernel's side of a ring of records.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <cstring>
#include <vector>

namespace sim {

// Fills in a record's first word.
inline void set_header(std::vector<uint64_t> &record, uint32_t type, uint16_t misc) {
  const perf_event_header header{type, misc,
                                 static_cast<uint16_t>(record.size() * sizeof(uint64_t))};
  std::memcpy(record.data(), &header, sizeof header);
}

// False if there is no room.
inline bool put_in_ring(perf_event_mmap_page &page, const std::vector<uint64_t> &record) {
  if (page.data_head - page.data_tail + record.size() * sizeof(uint64_t) >= page.data_size)
    return false;
  for (const uint64_t word : record) {
    std::memcpy(
        reinterpret_cast<char *>(&page) + page.data_offset + page.data_head % page.data_size, &word,
        sizeof word);
    page.data_head += sizeof word;
  }
  return true;
}

}  // namespace sim
