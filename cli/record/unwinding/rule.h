// How to find a frame's caller, at one instruction.
#pragma once

#include <elfutils/libdw.h>

#include <vector>

#include "record/unwinding/machine.h"

namespace tare::cli::unwinding {

using Expression = std::vector<Dwarf_Op>;

struct Rule {
  enum class Kind : uint8_t {
    unknown,
    outermost,
    frame_pointer,  // by the frame record, and nothing more is known
    described,      // by the fields below
    lost            // the frame has no record of its own, and nothing else tells
  };
  struct Saved {
    uint8_t number;
    int32_t offset;  // from the CFA
  };
  struct Computed {
    uint8_t number;
    Expression location;
  };

  Kind kind = Kind::unknown;
  bool is_signal = false;  // the "caller" was interrupted, and made no call
  bool keeps_frame_pointer = false;
  bool loses_sp = false;  // the caller's stack pointer may be above the CFA
  // For an unknown rule: the code jumps elsewhere without touching the stack.
  bool jumps_away = false;
  uint8_t return_register = link_register;
  // The canonical frame address (CFA), which is the stack pointer before the call.
  uint8_t base = sp_register;
  int32_t offset = 0;
  int32_t record_offset = 0;  // from the CFA, if it keeps a frame pointer
  Expression cfa;             // if not empty, in place of `base` and `offset`
  // Registers that are in neither list have the same value in the caller.
  std::vector<Saved> saved;
  std::vector<Computed> computed;

  static Rule of_kind(Kind kind) {
    Rule rule;
    rule.kind = kind;
    rule.keeps_frame_pointer = kind == Kind::frame_pointer;
    return rule;
  }

  // For a function that has put only `bytes` on the stack, and has changed no register.
  static Rule without_frame(int32_t bytes = 0) {
    constexpr auto word = static_cast<int32_t>(word_bytes);
    Rule rule = of_kind(Kind::described);
    rule.offset = has_link_register ? bytes : bytes + word;
    if (!has_link_register) rule.saved.push_back({link_register, -word});
    return rule;
  }
};

}  // namespace tare::cli::unwinding
