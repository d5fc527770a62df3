#if defined(TARE_HAS_ZYDIS)

#include <Zydis/Zydis.h>
#include <ucontext.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <deque>
#include <optional>

#include "record/unwinding/instructions.h"

namespace tare::cli::unwinding {
namespace {

// mov $15, %rax; syscall
constexpr std::string_view sigreturn_code("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9);

Rule signal_rule() {
  constexpr std::array<int, register_count> in_context = {
      REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
      REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  Rule rule = Rule::of_kind(Rule::Kind::described);
  rule.is_signal = true;
  for (uint8_t number = 0; number <= pc_register; number++) {
    const size_t offset = offsetof(ucontext_t, uc_mcontext) + in_context[number] * word_bytes;
    rule.saved.push_back({number, static_cast<int32_t>(offset)});
  }
  return rule;
}

struct Instruction {
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  bool is(ZydisMnemonic mnemonic) const { return decoded.mnemonic == mnemonic; }
  bool names(size_t index, ZydisRegister wanted) const {
    return index < decoded.operand_count_visible &&
           operands[index].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[index].reg.value == wanted;
  }
  bool is_move(ZydisRegister to, ZydisRegister from) const {
    return is(ZYDIS_MNEMONIC_MOV) && names(0, to) && names(1, from);
  }
  std::optional<int64_t> displacement(size_t index, ZydisRegister base) const {
    const ZydisDecodedOperand &operand = operands[index];
    if (index >= decoded.operand_count_visible || operand.type != ZYDIS_OPERAND_TYPE_MEMORY ||
        operand.mem.base != base || operand.mem.index != ZYDIS_REGISTER_NONE)
      return std::nullopt;
    return operand.mem.disp.value;
  }
  std::optional<int64_t> constant(size_t index) const {
    if (index >= decoded.operand_count_visible ||
        operands[index].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
      return std::nullopt;
    return operands[index].imm.value.s;
  }
  bool writes(ZydisRegister wanted) const {
    return std::any_of(
        operands.begin(), operands.begin() + decoded.operand_count, [wanted](const auto &operand) {
          return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                 operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
                 ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value) ==
                     wanted;
        });
  }
};

// One way through the function. Places on the stack count from the stack pointer at its start.
struct Path {
  enum class Fp : uint8_t { untouched, changed, loaded };
  static constexpr int64_t word = word_bytes;

  uint64_t position = 0;
  std::optional<int64_t> sp = 0;
  Fp fp = Fp::untouched;
  int64_t fp_loaded_from = 0;
  std::optional<int64_t> fp_stored_at;
  std::optional<int64_t> sp_at_call;  // at the last one on the way
  bool follows_push_of_fp = true;     // at the start, it may
  bool has_pushed_last = false;       // so that a return would go to what a register held

  void move_sp(std::optional<int64_t> bytes) {
    sp = sp && bytes ? std::optional(*sp + *bytes) : std::nullopt;
  }

  void store_fp(int64_t displacement) {
    if (sp && fp == Fp::untouched) fp_stored_at = *sp + displacement;
  }

  void load_fp(int64_t displacement) {
    fp_loaded_from = sp.value_or(0) + displacement;
    fp = !sp ? Fp::changed : fp_stored_at == fp_loaded_from ? Fp::untouched : Fp::loaded;
  }

  void follow(const Instruction &next) {
    const bool is_push = next.is(ZYDIS_MNEMONIC_PUSH), is_move = next.is(ZYDIS_MNEMONIC_MOV);
    const bool is_pop = next.is(ZYDIS_MNEMONIC_POP), is_to_fp = next.names(0, ZYDIS_REGISTER_RBP);
    const auto source = next.displacement(1, ZYDIS_REGISTER_RSP);
    const auto target = next.displacement(0, ZYDIS_REGISTER_RSP);
    follows_push_of_fp = is_push && is_to_fp;
    if (follows_push_of_fp) store_fp(-word);
    if (is_move && target && next.names(1, ZYDIS_REGISTER_RBP)) store_fp(*target);
    if (is_to_fp && (is_pop || (is_move && source)))
      load_fp(is_pop ? 0 : *source);
    else if (next.writes(ZYDIS_REGISTER_RBP))
      fp = Fp::changed;

    if (!next.writes(ZYDIS_REGISTER_RSP)) return;
    has_pushed_last = is_push;
    const auto amount = next.constant(1);
    if (is_push || (is_pop && !next.names(0, ZYDIS_REGISTER_RSP)))
      move_sp(is_push ? -word : word);
    else if (amount && (next.is(ZYDIS_MNEMONIC_ADD) || next.is(ZYDIS_MNEMONIC_SUB)))
      move_sp(next.is(ZYDIS_MNEMONIC_ADD) ? *amount : -*amount);
    else
      move_sp(next.is(ZYDIS_MNEMONIC_LEA) ? source : std::nullopt);
  }

  // The return address is `above_sp` bytes up. Nothing if this way does not tell.
  std::optional<Rule> conclude(int64_t above_sp) const {
    constexpr int64_t largest_frame = 1 << 24;
    // A function that calls has a frame. So that call did not return, and this is other code.
    const bool has_strayed = sp_at_call && (above_sp || sp <= sp_at_call);
    if (fp == Fp::changed || has_strayed) return std::nullopt;
    if (!sp || *sp + above_sp < 0 || *sp > largest_frame || (has_pushed_last && !above_sp))
      return fp == Fp::untouched ? std::optional(Rule::of_kind(Rule::Kind::lost)) : std::nullopt;
    Rule rule = Rule::without_frame(static_cast<int32_t>(*sp + above_sp));
    rule.loses_sp = above_sp;  // before a prologue, the stack may have been realigned
    if (fp == Fp::untouched) return rule;
    if (fp_loaded_from < 0 || fp_loaded_from >= *sp) return std::nullopt;
    rule.record_offset = static_cast<int32_t>(fp_loaded_from - rule.offset);
    rule.saved.push_back({fp_register, rule.record_offset});
    rule.keeps_frame_pointer = rule.record_offset == -2 * word;
    return rule;
  }
};

bool takes_frame_down(const Instruction &next) {
  return next.is(ZYDIS_MNEMONIC_LEAVE) || next.is_move(ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_RBP) ||
         (next.is(ZYDIS_MNEMONIC_LEA) && next.names(0, ZYDIS_REGISTER_RSP) &&
          next.displacement(1, ZYDIS_REGISTER_RBP));
}

bool is_trap(const Instruction &next) {
  return next.is(ZYDIS_MNEMONIC_INT3) || next.is(ZYDIS_MNEMONIC_UD2) || next.is(ZYDIS_MNEMONIC_HLT);
}

class Search {
 public:
  Search(CodeWindow &code, int most_instructions) : code_(code), left_(most_instructions) {
    ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  }

  Rule from(uint64_t position) {
    paths_.emplace_back().position = position;
    while (!paths_.empty() && left_ > 0) {
      const Path path = paths_.front();
      paths_.pop_front();
      if (std::optional<Rule> rule = walk(path)) return std::move(*rule);
    }
    Rule unknown;
    unknown.jumps_away = jumps_away_;
    return unknown;
  }

 private:
  bool read(uint64_t position, Instruction &next) {
    if (left_-- <= 0) return false;
    const std::string_view bytes = code_.at(position);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder_, bytes.data(), bytes.size(), &next.decoded,
                                               next.operands.data()));
  }

  void branch(Path path, int64_t distance) {
    path.position += static_cast<uint64_t>(distance);
    if (std::find(targets_.begin(), targets_.end(), path.position) != targets_.end()) return;
    targets_.push_back(path.position);
    paths_.push_front(path);
  }

  std::optional<Rule> walk(Path path) {
    bool follows_add = false;
    for (Instruction next; read(path.position, next) && !is_trap(next);) {
      path.position += next.decoded.length;
      const bool has_first_fp = path.fp == Path::Fp::untouched;
      if (next.is(ZYDIS_MNEMONIC_RET)) return path.conclude(0);
      if (has_first_fp && takes_frame_down(next)) return Rule::of_kind(Rule::Kind::frame_pointer);
      if (has_first_fp && path.follows_push_of_fp &&
          next.is_move(ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RSP))
        return path.conclude(Path::word);
      if (next.is(ZYDIS_MNEMONIC_CALL)) {
        // It may never return, and other code may follow it. Ways with fewer calls come first.
        path.has_pushed_last = path.follows_push_of_fp = false;
        path.sp_at_call = path.sp.value_or(0);
        paths_.push_back(path);
        break;
      }
      path.follow(next);
      const bool is_jump = next.is(ZYDIS_MNEMONIC_JMP);
      if (is_jump || next.decoded.meta.category == ZYDIS_CATEGORY_COND_BR) {
        if (const std::optional<int64_t> distance = next.constant(0)) branch(path, *distance);
      }
      // A switch jumps by a table in memory, or adds to what it took from one.
      jumps_away_ |= is_jump && next.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                     !follows_add && has_first_fp && path.sp == 0 && !path.sp_at_call;
      if (is_jump) break;
      follows_add = next.is(ZYDIS_MNEMONIC_ADD);
    }
    return std::nullopt;
  }

  CodeWindow &code_;
  int left_;
  bool jumps_away_ = false;
  ZydisDecoder decoder_{};
  std::deque<Path> paths_;
  std::vector<uint64_t> targets_;
};

}  // namespace

Rule rule_by_instructions(CodeWindow &code, uint64_t position, int most_instructions) {
  if (code.at(position).substr(0, sigreturn_code.size()) == sigreturn_code) return signal_rule();
  return Search(code, most_instructions).from(position);
}

}  // namespace tare::cli::unwinding

#endif
