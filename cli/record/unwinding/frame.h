// A frame's registers, and the step from them to its caller's.
#pragma once

#include <cstring>
#include <optional>

#include "record/unwinding/rule.h"

namespace tare::cli::unwinding {

// The part of a thread's stack that the kernel copied.
struct StackCopy {
  uint64_t start = 0, size = 0;
  const char *bytes = nullptr;

  bool has(uint64_t address, uint64_t length = word_bytes) const {
    return size >= length && address - start <= size - length;
  }
  // Only where has() holds.
  uint64_t word(uint64_t address) const {
    uint64_t value;
    std::memcpy(&value, bytes + (address - start), sizeof value);
    return value;
  }
};

struct Frame {
  std::array<uint64_t, register_count> values{};
  uint64_t known = 0;          // a bit for each register
  bool is_interrupted = true;  // if not, its pc is a return address
  bool has_exact_sp = true;    // if not, the real one may be higher

  uint64_t pc() const { return values[pc_register]; }
  uint64_t sp() const { return values[sp_register]; }
  uint64_t fp() const { return values[fp_register]; }
  bool knows(uint64_t number) const { return number < register_count && known >> number & 1; }
  void set(unsigned number, uint64_t value) {
    values[number] = value;
    known |= uint64_t{1} << number;
  }
  void forget(unsigned number) { known &= ~(uint64_t{1} << number); }
};

enum class Step : uint8_t { taken, beyond_copy, failed };

// Both turn the frame into its caller, or leave it as it is.
Step step_by_rule(Frame &frame, const Rule &rule, const StackCopy &stack);
Step step_by_frame_pointer(Frame &frame, const StackCopy &stack);

// Whether the frame pointer points at this frame's own record, as far as the rule tells.
bool has_own_record(const Frame &frame, const Rule &rule);

}  // namespace tare::cli::unwinding
