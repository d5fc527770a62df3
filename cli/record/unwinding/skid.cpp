#include "record/unwinding/skid.h"

#include <algorithm>

#include "record/unwinding/frame.h"

namespace tare::cli::unwinding {
namespace {

bool is_in_function_of(const Site &sampled, uint64_t address, const AddressSpace &space) {
  constexpr uint64_t longest_instruction = 15;
  if (!sampled.mapping || space.at(address) != sampled.mapping) return false;
  if (RuleCache::described(sampled, false).kind == Rule::Kind::unknown)
    return address - sampled.address <= longest_instruction;
  return sampled.file->frames.are_in_one_function(sampled.offset(),
                                                  sampled.offset() + (address - sampled.address));
}

// Takes off the calls that were made meanwhile. False if the sampled function had returned.
bool go_back_to(const Site &sampled, const AddressSpace &space, std::vector<uint64_t> &chain) {
  constexpr size_t most_calls = 3;
  for (size_t calls = 0; calls < chain.size() && calls <= most_calls; calls++) {
    if (!is_in_function_of(sampled, chain[calls] - (calls > 0), space)) continue;
    chain.erase(chain.begin(), chain.begin() + static_cast<ptrdiff_t>(calls));
    chain[0] = sampled.address;
    return true;
  }
  return false;
}

// The kernel's chain always starts from the interrupt's frame pointer.
bool contradicts_kernels_chain(const tare_sample &sample) {
  const uint64_t *registers = sample.user_registers;
  const StackCopy stack{registers[sampled_index_of(sp_register)], sample.stack_size,
                        static_cast<const char *>(sample.stack)};
  const uint64_t slot = registers[sampled_index_of(fp_register)] + word_bytes;
  return sample.chain_length > 1 && stack.has(slot) && stack.word(slot) != sample.chain[1];
}

}  // namespace

uint32_t walk_back_from_skid(const tare_sample &sample, bool is_pebs, const AddressSpace &space,
                             RuleCache &cache, sampling::CallGraph how,
                             std::vector<uint64_t> &chain) {
  const auto give_up = [&]() -> uint32_t {
    chain.assign(1, sample.ip);
    return TARE_STACK_NOT_UNWOUND;
  };
  const uint32_t end = walk_stack(sample, space, cache, how, chain);
  const Site sampled = cache.site(sample.record.pid, space.at(sample.ip), sample.ip);
  if (!go_back_to(sampled, space, chain)) return give_up();
  if (!is_pebs) return end;

  // The other registers may be those that PEBS recorded, just after `ip`. That depends on the CPU,
  // the kernel and the sample's fields, and nothing tells. So the stack is walked that way too.
  if (contradicts_kernels_chain(sample)) return give_up();
  std::array<uint64_t, sampled_register_count> registers{};
  std::copy_n(sample.user_registers, registers.size(), registers.begin());
  registers[sampled_index_of(pc_register)] = sample.ip;
  tare_sample at_ip = sample;
  at_ip.user_registers = registers.data();
  std::vector<uint64_t> other;
  const bool other_failed = walk_stack(at_ip, space, cache, how, other) == TARE_STACK_NOT_UNWOUND;
  return other == chain || (other_failed && !end) ? end : give_up();
}

}  // namespace tare::cli::unwinding
