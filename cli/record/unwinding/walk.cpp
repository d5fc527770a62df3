#include "record/unwinding/walk.h"

#include "record/unwinding/frame.h"

namespace tare::cli::unwinding {
namespace {

using Kind = Rule::Kind;
using sampling::CallGraph;

constexpr size_t most_frames = 1024;
// How many instructions to read: enough for a prologue or an epilogue, and enough to find a return.
constexpr int short_reading = 24, long_reading = 600;

// A walk's end, or nothing while it goes on.
using End = std::optional<uint32_t>;
constexpr uint32_t complete = 0, too_deep = TARE_STACK_TOO_DEEP,
                   not_unwound = TARE_STACK_NOT_UNWOUND;

class Walk {
 public:
  Walk(const tare_sample &sample, const AddressSpace &space, RuleCache &cache, CallGraph how,
       std::vector<uint64_t> &chain)
      : sample_(sample),
        space_(space),
        cache_(cache),
        how_(how),
        chain_(chain),
        kernels_(sample.chain + sample.kernel_depth),
        kernels_length_(sample.chain_length - sample.kernel_depth) {}

  uint32_t run() {
    if (!sample_.user_registers || space_.is_32_bit()) {
      chain_.push_back(kernels_[0]);
      const bool goes_on = !space_.is_32_bit() && keeps_frame_pointer(site_of(kernels_[0]), false);
      return goes_on ? follow_kernels_chain(1) : not_unwound;
    }
    for (unsigned number = 0; number < register_count; number++)
      frame_.set(number, sample_.user_registers[sampled_index_of(number)]);
    stack_ = {frame_.sp(), sample_.stack_size, static_cast<const char *>(sample_.stack)};
    chain_.push_back(frame_.pc());
    site_ = site_of(frame_.pc());
    End end;
    while (!end) end = step();
    return *end;
  }

 private:
  Site site_of(uint64_t address) {
    return cache_.site(sample_.record.pid, space_.at(address), address);
  }

  // ---- By the copy of the stack ----

  End step() {
    const Rule &rule = RuleCache::described(site_, !frame_.is_interrupted);
    if (rule.kind == Kind::unknown) return step_without_cfi();
    if (rule.kind == Kind::outermost) return complete;
    if (rule.kind == Kind::lost) return not_unwound;
    return take(rule, has_own_record(frame_, rule) && how_ != CallGraph::dwarf);
  }

  End take(const Rule &rule, bool has_record) {
    // Nothing called the code that returns from a signal handler, so the report must not step back.
    if (rule.is_signal && !frame_.is_interrupted) chain_.back()++;
    return arrive(step_by_rule(frame_, rule, stack_), has_record);
  }

  End take_frame_pointer() { return arrive(step_by_frame_pointer(frame_, stack_), true); }

  End arrive(Step step, bool had_record) {
    if (step == Step::failed) return not_unwound;
    if (step == Step::beyond_copy) {
      const std::optional<size_t> next = had_record ? place_in_kernels_chain() : std::nullopt;
      return next ? follow_kernels_chain(*next) : lack_of_bytes();
    }
    // A report takes each caller for a return address, and names the byte before it.
    return add(frame_.pc(), frame_.pc() + frame_.is_interrupted);
  }

  End add(uint64_t address, uint64_t entry) {
    Mapping *mapping = space_.at(entry - 1);
    if (!mapping) return not_unwound;
    if (chain_.size() >= most_frames) return too_deep;
    chain_.push_back(entry);
    site_ = cache_.site(sample_.record.pid, mapping, address);
    return std::nullopt;
  }

  uint32_t lack_of_bytes() const {
    return how_ == CallGraph::frame_pointers ? not_unwound : too_deep;
  }

  // ---- Code without CFI ----

  // A copy of the pc does not count. Even a recursion has another address, where it began.
  bool is_code_address_at(uint64_t place) const {
    const uint64_t address = plain_address(stack_.word(place));
    return address != frame_.pc() && space_.at(address);
  }

  // Whether a return address could lie in the copy, from the stack pointer up to `end`.
  bool has_code_address_before(uint64_t end) const {
    for (uint64_t at = frame_.sp(); at < end && stack_.has(at); at += word_bytes) {
      if (is_code_address_at(at)) return true;
    }
    return false;
  }

  bool has_copy_of_fp_in_a_record() const {
    for (uint64_t at = frame_.sp(); at < frame_.fp() && stack_.has(at, record_bytes);
         at += word_bytes) {
      if (stack_.word(at) == frame_.fp() && is_code_address_at(at + word_bytes)) return true;
    }
    return false;
  }

  // Whether the frame pointer belongs to this frame. If a caller left it there, this frame's return
  // address lies below it on the stack.
  bool fp_looks_own() const {
    constexpr uint64_t largest_frame = 1 << 16;
    if (!frame_.knows(fp_register) || frame_.fp() - frame_.sp() >= largest_frame) return false;
    if (site_.file || !space_.has_jvm()) return !has_code_address_before(frame_.fp());
    // The JVM's frames are full of old return addresses. But even those that keep no frame pointer
    // save the caller's beside their own return address.
    const bool may_be_stub =
        frame_.is_interrupted && has_code_address_before(frame_.sp() + word_bytes);
    return !may_be_stub && !has_copy_of_fp_in_a_record();
  }

  End step_without_cfi() {
    const bool is_go = site_.is_go(), is_call = !frame_.is_interrupted;
    if (is_go && is_call && frame_.knows(fp_register) && !frame_.fp()) return complete;
    const bool may_guess = is_go || how_ != CallGraph::dwarf, looks_own = fp_looks_own();
    const bool is_shown = may_guess && looks_own && stack_.has(frame_.fp(), record_bytes);
    if (is_shown && is_call) return take_frame_pointer();

    // An interrupted function may have its return address in a register.
    const bool is_brief = is_shown && !has_link_register;
    const Rule &rule = cache_.read(site_, is_brief ? short_reading : long_reading);
    if (rule.is_signal) return take(rule, false);
    if (!may_guess || rule.kind == Kind::lost) return not_unwound;
    if (rule.kind == Kind::unknown) {
      if (rule.jumps_away && !is_call && has_code_address_before(frame_.sp() + word_bytes))
        return take(Rule::without_frame(), false);
      const bool has_frame =
          is_go ? is_call || !has_code_address_before(frame_.sp() + record_bytes) : looks_own;
      const bool may_be_leaf = has_link_register && !is_call && !is_link_in_record();
      return has_frame && !may_be_leaf ? take_frame_pointer() : not_unwound;
    }
    if (has_own_record(frame_, rule) || (is_go && rule.keeps_frame_pointer && is_call)) {
      const End end = take_frame_pointer();
      frame_.has_exact_sp = rule.kind == Kind::described;
      return end;
    }
    if (rule.kind != Kind::described || !frame_.has_exact_sp || (is_go && is_call))
      return not_unwound;
    trusts_generated_code_ &= !is_call;
    return take(rule, false);
  }

  bool is_link_in_record() const {
    return stack_.has(frame_.fp(), record_bytes) &&
           plain_address(stack_.word(frame_.fp() + word_bytes)) ==
               plain_address(frame_.values[link_register]);
  }

  // ---- By the chain that the kernel made from frame pointers ----

  // The index of the return address in the present frame's record, if the kernel came by that.
  std::optional<size_t> place_in_kernels_chain() const {
    uint64_t record = sample_.user_registers[sampled_index_of(fp_register)];
    size_t index = 1;
    for (; record != frame_.fp(); index++, record = stack_.word(record)) {
      if (index >= kernels_length_ || !stack_.has(record, record_bytes) ||
          plain_address(stack_.word(record + word_bytes)) != plain_address(kernels_[index]))
        return std::nullopt;
    }
    return index;
  }

  bool keeps_frame_pointer(const Site &site, bool is_call) {
    const Rule &described = RuleCache::described(site, is_call);
    if (described.kind != Kind::unknown) return described.keeps_frame_pointer;
    if (!trusts_generated_code_) return false;
    const Rule &rule = cache_.read(site, long_reading);
    return rule.keeps_frame_pointer || (rule.kind == Kind::unknown && is_call);
  }

  uint32_t follow_kernels_chain(size_t index) {
    for (; index < kernels_length_; index++) {
      const uint64_t address = plain_address(kernels_[index]);
      if (const End end = add(address, address)) return *end;
      if (RuleCache::described(site_, true).kind == Kind::outermost) return complete;
      const bool is_last_of_go = site_.is_go() && index + 1 == kernels_length_;
      if (!is_last_of_go && !keeps_frame_pointer(site_, true)) return lack_of_bytes();
    }
    if (sample_.record.flags & TARE_STACK_TOO_DEEP) return too_deep;
    return site_.is_go() && index > 1 ? complete : not_unwound;
  }

  const tare_sample &sample_;
  const AddressSpace &space_;
  RuleCache &cache_;
  CallGraph how_;
  std::vector<uint64_t> &chain_;
  const uint64_t *kernels_;  // the user's part of the kernel's chain
  size_t kernels_length_;
  StackCopy stack_;
  Frame frame_;
  Site site_;
  bool trusts_generated_code_ = true;  // until a call is met that keeps no frame pointer
};

}  // namespace

uint32_t walk_stack(const tare_sample &sample, const AddressSpace &space, RuleCache &cache,
                    CallGraph how, std::vector<uint64_t> &chain) {
  return Walk(sample, space, cache, how, chain).run();
}

}  // namespace tare::cli::unwinding
