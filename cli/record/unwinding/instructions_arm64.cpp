#if defined(__aarch64__)

#include <signal.h>
#include <ucontext.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <optional>

#include "record/unwinding/instructions.h"

namespace tare::cli::unwinding {
namespace {

// mov x8, #139; svc #0
constexpr std::string_view sigreturn_code("\x68\x11\x80\xd2\x01\0\0\xd4", 8);

// The context has x0 to x30, sp and pc in DWARF's order.
Rule signal_rule() {
  constexpr size_t first = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
  Rule rule = Rule::of_kind(Rule::Kind::described);
  rule.is_signal = true;
  rule.return_register = pc_register;
  for (uint8_t number = 0; number <= pc_register; number++)
    rule.saved.push_back({number, static_cast<int32_t>(first + number * word_bytes)});
  return rule;
}

struct Instruction {
  uint32_t bits;

  bool is(uint32_t mask, uint32_t value) const { return (bits & mask) == value; }
  unsigned register_at(int shift) const { return bits >> shift & 31; }
  // A signed number of instructions, in bytes.
  uint64_t distance(int shift, int width) const {
    const int64_t count = static_cast<int32_t>(bits << (32 - shift - width)) >> (32 - width);
    return static_cast<uint64_t>(count) * sizeof bits;
  }

  bool is_return() const { return bits == 0xd65f03c0 || is(0xfffffbff, 0xd65f0bff); }
  bool is_call() const { return is(0xfc000000, 0x94000000) || is(0xfefff000, 0xd63f0000); }
  bool is_jump() const { return is(0xfc000000, 0x14000000); }
  // A jump through a register, or a trap.
  bool is_dead_end() const {
    return is(0xfe000000, 0xd6000000) || is(0xffe00000, 0xd4200000) || is(0xffff0000, 0);
  }
  std::optional<uint64_t> branch_distance() const {
    if (is_jump()) return distance(0, 26);
    if (is(0xff000000, 0x54000000) || is(0x7e000000, 0x34000000)) return distance(5, 19);
    if (is(0x7e000000, 0x36000000)) return distance(5, 14);
    return std::nullopt;
  }

  // Whether it loads, or stores, that register: by itself or in a pair.
  bool transfers(unsigned number, bool loads) const {
    const uint32_t direction = loads ? 0x00400000 : 0;
    const bool is_pair = is(0xfe400000, 0xa8000000 | direction);
    return (is_pair || is(0xfec00000, 0xf8000000 | direction)) &&
           (register_at(0) == number || (is_pair && register_at(10) == number));
  }
  // add or sub x29, sp, #n
  bool sets_frame_pointer() const { return is(0xbf8003ff, 0x910003fd); }
};

}  // namespace

// Only one thing is in doubt: whether the return address is still in the link register.
Rule rule_by_instructions(CodeWindow &code, uint64_t position, int most_instructions) {
  if (code.at(position).substr(0, sigreturn_code.size()) == sigreturn_code) return signal_rule();
  std::vector<uint64_t> starts = {position};
  for (size_t taken = 0; taken < starts.size(); taken++) {
    Instruction next{};
    for (position = starts[taken]; most_instructions-- > 0; position += sizeof next.bits) {
      const std::string_view bytes = code.at(position);
      if (bytes.size() < sizeof next.bits) break;
      std::memcpy(&next.bits, bytes.data(), sizeof next.bits);
      if (next.is_return() || next.sets_frame_pointer() || next.transfers(link_register, false)) {
        Rule rule = Rule::without_frame();
        rule.loses_sp = true;
        return rule;
      }
      if (next.transfers(fp_register, true)) return Rule::of_kind(Rule::Kind::frame_pointer);
      if (next.transfers(link_register, true)) return Rule::of_kind(Rule::Kind::lost);
      if (next.is_call()) return Rule::of_kind(Rule::Kind::frame_pointer);
      if (const std::optional<uint64_t> distance = next.branch_distance()) {
        if (std::find(starts.begin(), starts.end(), position + *distance) == starts.end())
          starts.push_back(position + *distance);
      }
      if (next.is_jump() || next.is_dead_end()) break;
    }
  }
  return {};
}

}  // namespace tare::cli::unwinding

#endif
