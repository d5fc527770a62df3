// What a search for a function's exits needs to know of one machine instruction.
#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace tare::cli::probes {

#if defined(__x86_64__)
constexpr int own_machine = EM_X86_64;
#else
constexpr int own_machine = EM_AARCH64;
#endif

enum class Flow : uint8_t {
  next,
  call,
  jump,
  branch,  // a jump that may not be taken
  indirect_jump,
  exit,  // a return
  trap
};

// What a hit costs depends on this. The kernel emulates some instructions, and must single-step the
// others, which takes a second trap.
enum class Handling : uint8_t { nop, push, step, exit, refused };

struct Instruction {
  Flow flow = Flow::next;
  Handling handling = Handling::step;
  uint8_t length = 0;
  bool is_padding = false;
  bool is_table_jump = false;  // marked as such by the compiler
  bool is_sum = false;         // it adds two registers, as a jump table's user does
  int written = -1;            // the first general register that it changes
  int jump_register = -1;      // where an indirect jump has its target,
  int table_register = -1;     // or the address from which it reads that
  uint64_t target = 0;         // of a direct jump or branch
  uint64_t reference = 0;      // a fixed address that it reads or takes
};

// Each gives nothing if `code`, which is at `address`, does not start with an instruction.
std::optional<Instruction> decode_x86(std::string_view code, uint64_t address);
std::optional<Instruction> decode_arm64(std::string_view code, uint64_t address);

}  // namespace tare::cli::probes
