#include "record/unwinding.h"

#include <utility>

#include "record/unwinding/skid.h"

namespace tare::cli::unwinding {
namespace {

uint64_t types_to_take(const tare_sampling &how) {
  using sampling::type_bits;
  uint64_t stacks = 0;
  if (how.flags & TARE_SAMPLE_CALL_CHAIN)
    stacks |= type_bits({TARE_RECORD_SAMPLE, TARE_RECORD_FAULT});
  for (uint64_t i = 0; i < how.stream_count; i++) {
    if (how.streams[i]->role == TARE_ROLE_WAITS)
      stacks |= type_bits({TARE_RECORD_WAIT_STACK, TARE_RECORD_WAKER_STACK});
  }
  if (!stacks) return 0;
  return stacks | type_bits({TARE_RECORD_MAPPING, TARE_RECORD_FORK, TARE_RECORD_EXEC});
}

// The sampler gives mappings and samples in order of time.
class Unwinding : public sampling::Stage {
 public:
  Unwinding(const tare_sampling &sampling, sampling::CallGraph how)
      : Stage(types_to_take(sampling)), how_(how), is_pebs_(sampling.mechanism == TARE_BY_PEBS) {}

  int take(const tare_record &record) override {
    switch (record.type) {
      case TARE_RECORD_MAPPING:
        spaces_.map(record.pid,
                    std::make_shared<Mapping>(reinterpret_cast<const tare_mapping &>(record)));
        break;
      case TARE_RECORD_FORK: {
        const int32_t parent = reinterpret_cast<const tare_task &>(record).parent_pid;
        if (parent != record.pid) spaces_.fork(parent, record.pid);
        break;
      }
      case TARE_RECORD_EXEC:
        spaces_.exec(record.pid);
        break;
      default: {
        const auto &sample = reinterpret_cast<const tare_sample &>(record);
        if (sample.chain_length > sample.kernel_depth) return unwind(sample);
      }
    }
    return pass(record);
  }

  int end_drain(bool /*is_last*/) override {
    spaces_.forget_ended();
    cache_.close_descriptors();
    return 0;
  }

 private:
  int unwind(const tare_sample &given) {
    cache_.tidy(given.record.time);
    chain_.assign(given.chain, given.chain + given.kernel_depth);
    const AddressSpace &space = spaces_.of(given.record.pid);
    const uint32_t end = has_skid(given)
                             ? walk_back_from_skid(given, is_pebs_, space, cache_, how_, chain_)
                             : walk_stack(given, space, cache_, how_, chain_);
    tare_sample sample = given;
    sample.record.size = sizeof sample;
    sample.record.flags &= ~uint32_t{TARE_STACK_TOO_DEEP | TARE_STACK_NOT_UNWOUND};
    sample.record.flags |= end;
    sample.chain = chain_.data();
    sample.chain_length = static_cast<uint32_t>(chain_.size());
    sample.user_registers = nullptr;
    sample.stack = nullptr;
    sample.stack_size = 0;
    const int result = pass(sample.record);
    return result < 0 ? result : tell_of_unusable_file(given.record.time);
  }

  int tell_of_unusable_file(uint64_t time) {
    if (cache_.unusable_file().empty() || std::exchange(has_told_, true)) return 0;
    return pass_note("Stacks are not unwound past " + cache_.unusable_file() +
                         ", and perhaps other files. It is gone, unreadable, damaged or not "
                         "64-bit, or its tables for unwinding are above 64 MiB.",
                     time);
  }

  sampling::CallGraph how_;
  bool is_pebs_, has_told_ = false;
  AddressSpaces spaces_;
  RuleCache cache_;
  std::vector<uint64_t> chain_;
};

}  // namespace
}  // namespace tare::cli::unwinding

namespace tare::cli::sampling {

std::unique_ptr<Stage> unwinding_stage(const tare_sampling &sampling, CallGraph how) {
  return std::make_unique<unwinding::Unwinding>(sampling, how);
}

}  // namespace tare::cli::sampling
