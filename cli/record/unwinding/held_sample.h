// A sample that outlasts its visit.
#pragma once

#include <tare/sample.h>

#include <vector>

#include "record/unwinding/machine.h"

namespace tare::cli::unwinding {

// To hold another sample uses the same memory again.
class HeldSample {
 public:
  void hold(const tare_sample &given) {
    sample_ = given;
    sample_.record.size = sizeof sample_;
    sample_.chain = copy(chain_, given.chain, given.chain_length);
    sample_.registers = copy(registers_, given.registers, given.register_count);
    sample_.user_registers = copy(user_registers_, given.user_registers, sampled_register_count);
    sample_.bytes = copy(bytes_, static_cast<const char *>(given.bytes), given.byte_count);
    sample_.stack = copy(stack_, static_cast<const char *>(given.stack), given.stack_size);
  }

  const tare_sample &sample() const { return sample_; }

 private:
  template <typename Item>
  static const Item *copy(std::vector<Item> &place, const Item *items, size_t count) {
    if (!items) return nullptr;
    place.assign(items, items + count);
    return place.data();
  }

  tare_sample sample_{};
  std::vector<uint64_t> chain_, registers_, user_registers_;
  std::vector<char> bytes_, stack_;
};

}  // namespace tare::cli::unwinding
