// Walks up one sample's stack, for as long as each step is certain.
#pragma once

#include "record/unwinding.h"
#include "record/unwinding/rule_cache.h"

namespace tare::cli::unwinding {

// Appends the user's part of the sample's chain. Returns 0 if that reaches the outermost frame,
// and else TARE_STACK_TOO_DEEP or TARE_STACK_NOT_UNWOUND.
uint32_t walk_stack(const tare_sample &sample, const AddressSpace &space, RuleCache &cache,
                    sampling::CallGraph how, std::vector<uint64_t> &chain);

}  // namespace tare::cli::unwinding
