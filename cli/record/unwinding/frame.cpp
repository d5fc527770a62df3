#include "record/unwinding/frame.h"

#include <dwarf.h>

namespace tare::cli::unwinding {
namespace {

std::optional<uint64_t> combine(uint8_t operation, uint64_t left, uint64_t right) {
  constexpr uint64_t bits = 64;
  switch (operation) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_or:
      return left | right;
    case DW_OP_shl:
      return right < bits ? left << right : 0;
    case DW_OP_shr:
      return right < bits ? left >> right : 0;
    case DW_OP_ge:
      return static_cast<int64_t>(left) >= static_cast<int64_t>(right);
    default:
      return std::nullopt;
  }
}

// Runs the DWARF expressions that compilers, linkers and assembly code put into CFI. libdw parses
// them, but runs them only inside libdwfl's unwinder, which keeps no rule for the next sample.
class Evaluator {
 public:
  Evaluator(const Frame &frame, const StackCopy &stack) : frame_(frame), stack_(stack) {}

  std::optional<uint64_t> cfa_by(const Rule &rule) {
    if (!rule.cfa.empty()) return cfa_ = run(rule.cfa);
    if (!has_link_register || frame_.has_exact_sp || rule.base != sp_register)
      return cfa_ = plus(rule.base, static_cast<uint64_t>(rule.offset));
    // On arm64 a frame record does not tell where its frame ends.
    if (!rule.keeps_frame_pointer) return std::nullopt;
    return cfa_ = plus(fp_register, -static_cast<uint64_t>(rule.record_offset));
  }

  std::optional<uint64_t> value_at(const Expression &location) {
    const std::optional<uint64_t> result = run(location);
    const uint8_t last = location.back().atom;
    return !result || last == DW_OP_stack_value || last == DW_OP_regx ? result : load(*result);
  }

  std::optional<uint64_t> load(uint64_t address) {
    if (stack_.has(address)) return stack_.word(address);
    lacked_bytes_ = true;
    return std::nullopt;
  }

  Step failure() const { return lacked_bytes_ ? Step::beyond_copy : Step::failed; }

 private:
  std::optional<uint64_t> plus(uint64_t number, uint64_t offset) const {
    if (!frame_.knows(number)) return std::nullopt;
    return frame_.values[number] + offset;
  }

  std::optional<uint64_t> pop() {
    if (!depth_) return std::nullopt;
    return operands_[--depth_];
  }

  std::optional<uint64_t> result_of(const Dwarf_Op &op) {
    if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) return op.atom - DW_OP_lit0;
    if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) return op.number;
    if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31)
      return plus(op.atom - DW_OP_breg0, op.number);
    if (op.atom == DW_OP_bregx) return plus(op.number, op.number2);
    if (op.atom == DW_OP_regx) return plus(op.number, 0);
    if (op.atom == DW_OP_call_frame_cfa) return cfa_;
    const std::optional<uint64_t> top = pop();
    if (!top || op.atom == DW_OP_stack_value) return top;
    if (op.atom == DW_OP_deref) return load(*top);
    if (op.atom == DW_OP_plus_uconst) return *top + op.number;
    const std::optional<uint64_t> below = pop();
    return below ? combine(op.atom, *below, *top) : below;
  }

  std::optional<uint64_t> run(const Expression &expression) {
    depth_ = 0;
    for (const Dwarf_Op &op : expression) {
      const std::optional<uint64_t> result = result_of(op);
      if (!result || depth_ == operands_.size()) return std::nullopt;
      operands_[depth_++] = *result;
    }
    return pop();
  }

  const Frame &frame_;
  const StackCopy &stack_;
  std::optional<uint64_t> cfa_;
  std::array<uint64_t, 8> operands_{};
  size_t depth_ = 0;
  bool lacked_bytes_ = false;
};

}  // namespace

Step step_by_rule(Frame &frame, const Rule &rule, const StackCopy &stack) {
  Evaluator evaluator(frame, stack);
  const std::optional<uint64_t> cfa = evaluator.cfa_by(rule);
  if (!cfa) return evaluator.failure();
  Frame caller = frame;
  const auto restore = [&caller](unsigned number, std::optional<uint64_t> value) {
    value ? caller.set(number, *value) : caller.forget(number);
  };
  caller.set(sp_register, *cfa);
  caller.forget(pc_register);
  for (const Rule::Saved &saved : rule.saved) {
    const uint64_t address = *cfa + static_cast<uint64_t>(saved.offset);
    // In an epilogue the rule may still name a slot that has been popped.
    if (address >= frame.sp()) restore(saved.number, evaluator.load(address));
  }
  for (const Rule::Computed &computed : rule.computed)
    restore(computed.number, evaluator.value_at(computed.location));
  if (!caller.knows(rule.return_register) || !caller.knows(sp_register)) return evaluator.failure();

  // A handler may run on a stack of its own. Any other caller is further up, so a walk ends.
  if (!rule.is_signal && caller.sp() < frame.sp() + !frame.is_interrupted) return Step::failed;
  const uint64_t return_address = plain_address(caller.values[rule.return_register]);
  if (!rule.is_signal) caller.forget(link_register);
  caller.set(pc_register, return_address);
  caller.is_interrupted = rule.is_signal;
  caller.has_exact_sp = !rule.loses_sp;
  frame = caller;
  return Step::taken;
}

Step step_by_frame_pointer(Frame &frame, const StackCopy &stack) {
  const uint64_t record = frame.fp();
  if (!frame.knows(fp_register) || !record || record % word_bytes) return Step::failed;
  if (!stack.has(record, record_bytes)) return Step::beyond_copy;
  if (record + word_bytes < frame.sp()) return Step::failed;
  frame.known = 0;
  frame.set(fp_register, stack.word(record));
  frame.set(pc_register, plain_address(stack.word(record + word_bytes)));
  frame.set(sp_register, record + record_bytes);
  frame.is_interrupted = frame.has_exact_sp = false;
  return Step::taken;
}

bool has_own_record(const Frame &frame, const Rule &rule) {
  if (!rule.keeps_frame_pointer || !frame.knows(fp_register)) return false;
  if (rule.kind != Rule::Kind::described || rule.base != sp_register || !rule.cfa.empty())
    return true;
  if (has_link_register && !frame.has_exact_sp) return true;
  return frame.sp() + static_cast<uint64_t>(int64_t{rule.offset} + rule.record_offset) ==
         frame.fp();
}

}  // namespace tare::cli::unwinding
