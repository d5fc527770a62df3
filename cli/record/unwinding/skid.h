// The stack of a precise sample, whose thread ran on from `ip` until the interrupt.
#pragma once

#include "record/unwinding/walk.h"

namespace tare::cli::unwinding {

inline bool has_skid(const tare_sample &sample) {
  return !sample.kernel_depth && sample.user_registers &&
         sample.user_registers[sampled_index_of(pc_register)] != sample.ip;
}

// As walk_stack(), into an empty chain.
uint32_t walk_back_from_skid(const tare_sample &sample, bool is_pebs, const AddressSpace &space,
                             RuleCache &cache, sampling::CallGraph how,
                             std::vector<uint64_t> &chain);

}  // namespace tare::cli::unwinding
