// A step that records take on their way from the sampler to the file.
#pragma once

#include <tare/sample.h>

#include <cstdint>
#include <initializer_list>
#include <string>

namespace tare::cli::sampling {

constexpr uint64_t type_bits(std::initializer_list<tare_record_type> types) {
  uint64_t bits = 0;
  for (const tare_record_type type : types) bits |= uint64_t{1} << type;
  return bits;
}

// The time that a stage takes counts against the budget, until the sampler has stopped.
class Stage {
 public:
  // `types` has a bit for each record type that it takes. Other records bypass it at no cost.
  explicit Stage(uint64_t types) : types_(types) {}
  Stage(const Stage &) = delete;
  Stage &operator=(const Stage &) = delete;
  virtual ~Stage() = default;

  // These return 0, or the negative result of pass(). What it does not pass on is dropped.
  virtual int take(const tare_record &record) = 0;
  // By the end of this, it must have passed on whatever it held back of this drain.
  virtual int end_drain(bool /*is_last*/) { return 0; }
  // Passes on again whatever a new file needs from earlier drains. A SharedStage calls it on
  // another thread, whose time the budget does not pay for.
  virtual int restate() { return 0; }

  uint64_t types() const { return types_; }
  bool takes(uint32_t type) const { return type < 64 && types_ >> type & 1; }
  void connect(tare_record_visitor next, void *context) { next_ = next, context_ = context; }

 protected:
  int pass(const tare_record &record) const { return next_(&record, context_); }

  // A sentence for the recorder's summary and for reports.
  int pass_note(const std::string &text, uint64_t time) const {
    const tare_note note{{sizeof note, TARE_RECORD_NOTE, 0, -1, 0, 0, time}, text.c_str()};
    return pass(note.record);
  }

 private:
  uint64_t types_;
  tare_record_visitor next_ = nullptr;
  void *context_ = nullptr;
};

}  // namespace tare::cli::sampling
