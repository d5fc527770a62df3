#include <cstring>

#include "record/probes/instruction.h"

namespace tare::cli::probes {
namespace {

struct Encoding {
  uint32_t mask, value;
  Flow flow;
  Handling handling;
  int offset_bits;  // of a signed count of words: from bit 0 if there are 26, and else from bit 5
};

// The first that fits. The kernel simulates branches, and cannot probe those that check a signed
// pointer, nor exclusive loads and stores, exceptions or system registers.
constexpr Encoding arm64_encodings[] = {
    {0xffffffff, 0xd503201f, Flow::next, Handling::nop, 0},               // nop
    {0xfc000000, 0x14000000, Flow::jump, Handling::exit, 26},             // b
    {0xfc000000, 0x94000000, Flow::call, Handling::exit, 0},              // bl
    {0xff000000, 0x54000000, Flow::branch, Handling::exit, 19},           // b.cond
    {0x7e000000, 0x34000000, Flow::branch, Handling::exit, 19},           // cbz, cbnz
    {0x7e000000, 0x36000000, Flow::branch, Handling::exit, 14},           // tbz, tbnz
    {0xfffffc1f, 0xd65f0000, Flow::exit, Handling::exit, 0},              // ret
    {0xfffffc1f, 0xd61f0000, Flow::indirect_jump, Handling::exit, 0},     // br
    {0xfffffc1f, 0xd63f0000, Flow::call, Handling::exit, 0},              // blr
    {0xfffffbff, 0xd65f0bff, Flow::exit, Handling::refused, 0},           // retaa, retab
    {0xfefff800, 0xd61f0800, Flow::indirect_jump, Handling::refused, 0},  // braa and its kin
    {0xfefff800, 0xd63f0800, Flow::call, Handling::refused, 0},           // blraa and its kin
    {0xffe0001f, 0xd4200000, Flow::trap, Handling::refused, 0},           // brk
    {0xffff0000, 0x00000000, Flow::trap, Handling::refused, 0},           // udf
    {0xff000000, 0xd4000000, Flow::next, Handling::refused, 0},           // svc
    {0xfff00000, 0xd5100000, Flow::next, Handling::refused, 0},           // msr
    {0x3f800000, 0x08000000, Flow::next, Handling::refused, 0},           // ldxr, stxr
    {0x3b000000, 0x18000000, Flow::next, Handling::refused, 19},          // ldr of a literal
    {0xffc003e0, 0xa98003e0, Flow::next, Handling::push, 0},              // stp to [sp, #N]!
    {0, 0, Flow::next, Handling::step, 0}};

uint64_t arm64_target(uint32_t word, int bits, uint64_t address) {
  const uint32_t field = (bits == 26 ? word : word >> 5) & ((1U << bits) - 1);
  const int64_t sign = int64_t{1} << (bits - 1);
  return address + 4 * ((field ^ sign) - sign);
}

}  // namespace

std::optional<Instruction> decode_arm64(std::string_view code, uint64_t address) {
  uint32_t word = 0;
  if (code.size() < sizeof word || address % sizeof word) return std::nullopt;
  std::memcpy(&word, code.data(), sizeof word);
  const Encoding *encoding = arm64_encodings;
  while ((word & encoding->mask) != encoding->value) encoding++;

  Instruction found;
  found.length = sizeof word;
  found.flow = encoding->flow;
  found.handling = encoding->handling;
  found.is_padding = word == 0 || encoding->handling == Handling::nop;
  found.is_sum = (word & 0xff000000) == 0x8b000000;
  if (encoding->offset_bits) {
    (found.flow == Flow::next ? found.reference : found.target) =
        arm64_target(word, encoding->offset_bits, address);
  }
  if (found.flow == Flow::indirect_jump) found.jump_register = static_cast<int>(word >> 5 & 31);
  // An instruction that writes a register names it here. Taking the others to do so is safe.
  if (found.flow == Flow::next && !found.is_padding) found.written = static_cast<int>(word & 31);
  return found;
}

}  // namespace tare::cli::probes
