// The registers of the machine that tare was built for, as DWARF numbers them.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>

namespace tare::cli::unwinding {

constexpr uint64_t word_bytes = 8;
// A frame pointer points at a frame record: the caller's frame pointer, then the return address.
constexpr uint64_t record_bytes = 2 * word_bytes;

#if defined(__aarch64__)
constexpr uint16_t elf_machine = EM_AARCH64;
constexpr uint8_t fp_register = 29, link_register = 30, sp_register = 31, pc_register = 32;
constexpr bool has_link_register = true;
constexpr unsigned sampled_register_count = 33;

constexpr unsigned sampled_index_of(unsigned dwarf_register) {
  return dwarf_register;
}

// Takes off pointer authentication. The instruction does nothing on a CPU without that.
inline uint64_t plain_address(uint64_t address) {
  __asm__("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(address) : : "x30");
  return address;
}
#else
// On any other machine the library samples no registers, and no file is taken for this machine's.
constexpr uint16_t elf_machine = EM_X86_64;
constexpr uint8_t fp_register = 6, link_register = 16, sp_register = 7, pc_register = 16;
constexpr bool has_link_register = false;
constexpr unsigned sampled_register_count = 18;

// Where the register is in tare_sample.user_registers.
constexpr unsigned sampled_index_of(unsigned dwarf_register) {
  constexpr std::array<uint8_t, 17> indexes = {0,  3,  2,  1,  4,  5,  6,  7, 10,
                                               11, 12, 13, 14, 15, 16, 17, 8};
  return indexes[dwarf_register];
}

inline uint64_t plain_address(uint64_t address) {
  return address;
}
#endif

constexpr unsigned register_count = pc_register + 1;

}  // namespace tare::cli::unwinding
