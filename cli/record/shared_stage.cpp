#include "record/shared_stage.h"

#include <utility>

#include "support/counter_set.h"

namespace tare::cli::sampling {
namespace {

// Past this, draining waits for the stage.
constexpr size_t most_missed_bytes = 32 << 20;

}  // namespace

SharedStage::Copy::Copy(const tare_record &original) {
  if (original.type == TARE_RECORD_MAPPING) {
    mapping = reinterpret_cast<const tare_mapping &>(original);
    mapping.path = text.assign(mapping.path).c_str();
    mapping.build_id = build_id.assign(mapping.build_id).c_str();
  } else if (original.type >= TARE_RECORD_NAME && original.type <= TARE_RECORD_EXIT) {
    task = reinterpret_cast<const tare_task &>(original);
    task.name = text.assign(task.name).c_str();
  } else {
    sample = reinterpret_cast<const tare_sample &>(original);
    chain.assign(sample.chain, sample.chain + sample.chain_length);
    sample.chain = chain.data();
    sample.registers = sample.user_registers = nullptr, sample.bytes = sample.stack = nullptr;
    sample.stack_size = sample.register_count = sample.byte_count = 0;
  }
}

SharedStage::SharedStage(std::unique_ptr<Stage> inner)
    : Stage(inner->types()), inner_(std::move(inner)) {
  inner_->connect(take_from_inner, this);
}

int SharedStage::take_from_inner(const tare_record *record, void *self) {
  SharedStage &stage = *static_cast<SharedStage *>(self);
  if (record == stage.shown_again_) return 0;
  if (!stage.excerpt_) return stage.pass(*record);
  if (record->type == TARE_RECORD_NOTE)
    stage.notes_.emplace_back(reinterpret_cast<const tare_note *>(record)->text, record->time);
  return tare_excerpt_add(record, stage.excerpt_);
}

int SharedStage::take(const tare_record &record) {
  if (!handover_.valid()) return inner_->take(record);
  const Copy &copy = missed_.emplace_back(record);
  missed_bytes_ += sizeof copy + copy.chain.size() * sizeof(uint64_t) + copy.text.size();
  return pass(record);
}

int SharedStage::end_drain(bool is_last) {
  const bool is_away =
      handover_.valid() && handover_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  if (is_away && !is_last && missed_bytes_ < most_missed_bytes) return 0;
  const int result = take_back();
  return result < 0 ? result : inner_->end_drain(is_last);
}

int SharedStage::take_back() {
  if (!handover_.valid()) return 0;
  std::exchange(handover_, {}).wait();
  excerpt_ = nullptr;
  int result = 0;
  for (const auto &[text, time] : std::exchange(notes_, {}))
    result = result < 0 ? result : pass_note(text, time);
  for (const Copy &copy : std::exchange(missed_, {})) {
    shown_again_ = &copy.record;
    result = result < 0 ? result : inner_->take(copy.record);
  }
  shown_again_ = nullptr;
  missed_bytes_ = 0;
  return result;
}

void SharedStage::Handover::restate_into(tare_excerpt *excerpt) && {
  const std::promise<void> given_up_on_any_exit = std::move(returned);
  stage.excerpt_ = excerpt;
  check(stage.inner_->restate());
}

SharedStage::Handover SharedStage::hand_over() {
  if (handover_.valid()) {
    check(take_back());
    check(inner_->end_drain(false));
  }
  std::promise<void> returned;
  handover_ = returned.get_future();
  return {*this, std::move(returned)};
}

}  // namespace tare::cli::sampling
