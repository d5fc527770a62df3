#include "record/unwinding/unwinding.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "record/unwinding/held_sample.h"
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
  return stacks |
         type_bits({TARE_RECORD_MAPPING, TARE_RECORD_FORK, TARE_RECORD_EXEC, TARE_RECORD_SPAN});
}

// Something that happened to an address space.
struct Change {
  tare_record record;
  int32_t parent_pid;
  std::shared_ptr<Mapping> mapping;
};

// Records of whole CPUs come in order of time. Those of threads come a CPU at a time, so a sample
// may come before its mappings, or after later ones. They then wait for the drain's end.
class Unwinding : public sampling::Stage {
 public:
  Unwinding(const tare_sampling &sampling, sampling::CallGraph how)
      : Stage(types_to_take(sampling)),
        how_(how),
        is_in_order_(sampling.streams[0]->on_cpus),
        is_pebs_(sampling.mechanism == TARE_BY_PEBS) {}

  int take(const tare_record &record) override {
    switch (record.type) {
      case TARE_RECORD_MAPPING:
        return note(
            {record, 0, std::make_shared<Mapping>(reinterpret_cast<const tare_mapping &>(record))},
            record);
      case TARE_RECORD_FORK:
      case TARE_RECORD_EXEC: {
        const int32_t parent = reinterpret_cast<const tare_task &>(record).parent_pid;
        return parent == record.pid ? pass(record) : note({record, parent, nullptr}, record);
      }
      case TARE_RECORD_SPAN: {  // it comes after its own records
        const int result = release();
        return result < 0 ? result : pass(record);
      }
      default:
        return take_sample(reinterpret_cast<const tare_sample &>(record));
    }
  }

  int end_drain(bool /*is_last*/) override {
    const int result = release();
    spaces_.forget_ended();
    book_.close_descriptors();
    return result;
  }

 private:
  int note(Change change, const tare_record &record) {
    is_in_order_ ? apply(change) : changes_.push_back(std::move(change));
    return pass(record);
  }

  void apply(const Change &change) {
    const tare_record &record = change.record;
    if (record.type == TARE_RECORD_MAPPING) spaces_.map(record.pid, change.mapping);
    if (record.type == TARE_RECORD_FORK) spaces_.fork(change.parent_pid, record.pid);
    if (record.type == TARE_RECORD_EXEC) spaces_.exec(record.pid);
  }

  int take_sample(const tare_sample &sample) {
    if (sample.chain_length <= sample.kernel_depth) return pass(sample.record);
    if (is_in_order_) return unwind(sample);
    if (waiting_.size() == held_.size()) held_.emplace_back();
    HeldSample &place = held_[waiting_.size()];
    place.hold(sample);
    waiting_.push_back(&place.sample());
    return 0;
  }

  int release() {
    std::stable_sort(changes_.begin(), changes_.end(), [](const Change &a, const Change &b) {
      return a.record.time < b.record.time;
    });
    std::stable_sort(waiting_.begin(), waiting_.end(),
                     [](const auto *a, const auto *b) { return a->record.time < b->record.time; });
    int result = 0;
    auto change = changes_.begin();
    for (const tare_sample *sample : waiting_) {
      while (change != changes_.end() && change->record.time <= sample->record.time)
        apply(*change++);
      if (result >= 0) result = unwind(*sample);
    }
    while (change != changes_.end()) apply(*change++);
    changes_.clear();
    waiting_.clear();
    return result;
  }

  int unwind(const tare_sample &given) {
    book_.tidy(given.record.time);
    chain_.assign(given.chain, given.chain + given.kernel_depth);
    const AddressSpace &space = spaces_.of(given.record.pid);
    const uint32_t end = has_skid(given)
                             ? walk_back_from_skid(given, is_pebs_, space, book_, how_, chain_)
                             : walk_stack(given, space, book_, how_, chain_);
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
    if (book_.unusable_file().empty() || std::exchange(has_told_, true)) return 0;
    return pass_note("Stacks are not unwound past " + book_.unusable_file() +
                         ", and perhaps other files. It is gone, unreadable, damaged or not "
                         "64-bit, or its tables for unwinding are above 64 MiB.",
                     time);
  }

  sampling::CallGraph how_;
  bool is_in_order_, is_pebs_, has_told_ = false;
  AddressSpaces spaces_;
  RuleBook book_;
  std::vector<Change> changes_;
  std::deque<HeldSample> held_;  // as many as the fullest drain had
  std::vector<const tare_sample *> waiting_;
  std::vector<uint64_t> chain_;
};

}  // namespace
}  // namespace tare::cli::unwinding

namespace tare::cli::sampling {

std::unique_ptr<Stage> unwinding_stage(const tare_sampling &sampling, CallGraph how) {
  return std::make_unique<unwinding::Unwinding>(sampling, how);
}

}  // namespace tare::cli::sampling
