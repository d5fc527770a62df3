#include "record/probes/instruction.h"
#include "support/errors.h"

#ifdef TARE_HAS_ZYDIS
#include <Zydis/Zydis.h>

namespace tare::cli::probes {
namespace {

Flow x86_flow(const ZydisDecodedInstruction &decoded, const ZydisDecodedOperand &first) {
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
      return Flow::call;
    case ZYDIS_MNEMONIC_RET:
      return Flow::exit;
    case ZYDIS_MNEMONIC_JMP:
      return first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? Flow::jump : Flow::indirect_jump;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
      return Flow::trap;
    default:
      return first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && first.imm.is_relative ? Flow::branch
                                                                                 : Flow::next;
  }
}

// The kernel refuses these prefixes. It refuses vector encodings too, or in older versions may
// take one for a jump or a nop, and so corrupt the program.
bool kernel_mishandles(const ZydisDecodedInstruction &decoded) {
  for (int i = 0; i < decoded.raw.prefix_count; i++) {
    for (const int prefix : {0x26, 0x2e, 0x36, 0x3e, 0xf0})
      if (decoded.raw.prefixes[i].value == prefix) return true;
  }
  return decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
}

Handling x86_handling(const ZydisDecodedInstruction &decoded, Flow flow) {
  if (flow == Flow::trap || kernel_mishandles(decoded)) return Handling::refused;
  if (flow == Flow::exit) return Handling::exit;
  if (decoded.opcode_map != ZYDIS_OPCODE_MAP_DEFAULT) return Handling::step;
  if (decoded.opcode >= 0x50 && decoded.opcode <= 0x57) return Handling::push;
  const bool is_emulated =
      decoded.mnemonic == ZYDIS_MNEMONIC_NOP || flow == Flow::jump || flow == Flow::branch;
  return is_emulated ? Handling::nop : Handling::step;
}

int general_register(ZydisRegister part) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
  return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole) : -1;
}

int general_register(const ZydisDecodedOperand &operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? general_register(operand.reg.value) : -1;
}

uint64_t fixed_address(const ZydisDecodedOperand &operand, uint64_t next) {
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) return 0;
  if (operand.mem.base == ZYDIS_REGISTER_RIP) return next + operand.mem.disp.value;
  return operand.mem.base == ZYDIS_REGISTER_NONE ? operand.mem.disp.value : 0;
}

}  // namespace

std::optional<Instruction> decode_x86(std::string_view code, uint64_t address) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {};
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded, operands)))
    return std::nullopt;

  Instruction found;
  const uint64_t next = address + decoded.length;
  found.length = decoded.length;
  found.flow = x86_flow(decoded, operands[0]);
  found.handling = x86_handling(decoded, found.flow);
  found.is_padding =
      decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3;
  found.is_table_jump = decoded.attributes & ZYDIS_ATTRIB_HAS_NOTRACK;
  found.is_sum = decoded.mnemonic == ZYDIS_MNEMONIC_ADD && general_register(operands[1]) >= 0;
  if (found.flow == Flow::jump || found.flow == Flow::branch)
    found.target = next + operands[0].imm.value.s;
  if (found.flow == Flow::indirect_jump) {
    found.jump_register = general_register(operands[0]);
    if (found.jump_register < 0) found.table_register = general_register(operands[0].mem.base);
  }
  for (int i = 0; i < decoded.operand_count; i++) {
    if (found.written < 0 && operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
      found.written = general_register(operands[i]);
    if (!found.reference) found.reference = fixed_address(operands[i], next);
  }
  return found;
}

}  // namespace tare::cli::probes

#else

std::optional<tare::cli::probes::Instruction> tare::cli::probes::decode_x86(std::string_view,
                                                                            uint64_t) {
  throw Error(
      "this tare was built without Zydis, so it cannot find the returns of an x86-64 function. "
      "Static probes still work.");
}

#endif
