#include "profile/code.h"

#include <fmt/core.h>

#include <utility>

namespace tare::cli::profile {

Code::Code(Identity kernel_identity) {
  binaries_.push_back({Binary(std::move(kernel_identity)), {}, {}});
  binaries_.push_back({Binary({Identity::Kind::no_file, "[unknown]", ""}), {}, {}});
}

Index Code::binary_for(const Identity &identity) {
  const auto [found, is_new] = binary_indexes_.try_emplace(
      {identity.path, identity.build_id, identity.size, identity.mtime_ns, identity.same_kernel},
      binaries_.size());
  if (is_new) binaries_.push_back({Binary(identity), {}, {}});
  return found->second;
}

void Code::map(int pid, uint64_t start, uint64_t length, uint64_t offset,
               const Identity &identity) {
  const uint64_t end = start + length;
  if (end <= start) return;
  generation_++;
  std::map<uint64_t, Range> &space = spaces_[pid];
  for (const uint64_t edge : {start, end}) {
    auto cut = space.lower_bound(edge);
    if (cut == space.begin() || (--cut)->second.end <= edge) continue;
    space[edge] = cut->second;
    cut->second.end = edge;
  }
  space.erase(space.lower_bound(start), space.lower_bound(end));
  const uint64_t bias = identity.kind == Identity::Kind::no_file ? 0
                        : identity.kind == Identity::Kind::vdso  ? -start
                                                                 : offset - start;
  space[start] = {end, bias, binary_for(identity)};
}

void Code::fork(int parent, int child) {
  generation_++;
  spaces_[child] = spaces_[parent];
}

void Code::exec(int pid) {
  generation_++;
  spaces_[pid].clear();
}

Index Code::locate(int pid, uint64_t address, bool in_kernel) {
  if (in_kernel) return place_at(kernel, address);
  Recent &recent = recent_[address % recent_count];
  if (recent.address != address || recent.pid != pid || recent.generation != generation_) {
    recent = {address, generation_, pid, search(pid, address)};
  }
  return recent.place;
}

Index Code::search(int pid, uint64_t address) {
  const std::map<uint64_t, Range> &space = spaces_[pid];
  auto range = space.upper_bound(address);
  if (range == space.begin() || (--range)->second.end <= address)
    return place_at(unmapped, address);
  return place_at(range->second.binary, address + range->second.bias);
}

Index Code::place_at(Index binary, uint64_t offset) {
  KnownBinary &known = binaries_[binary];
  const auto [found, is_new] = known.place_at_offset.try_emplace(offset, places_.size());
  if (is_new) {
    const uint64_t address = known.binary.address_of(offset);
    places_.push_back({function_at(binary, address), address});
  }
  return found->second;
}

Index Code::function_at(Index binary, uint64_t address) {
  KnownBinary &known = binaries_[binary];
  const Symbol *symbol = known.binary.function_at(address);
  const uint64_t start = symbol ? symbol->start : address;
  const auto [found, is_new] = known.functions.try_emplace({start, symbol}, functions_.size());
  if (!is_new) return found->second;

  const Identity::Kind kind = known.binary.identity().kind;
  if (symbol && !symbol->name.empty()) {
    functions_.push_back({binary, demangled(symbol->name), true});
  } else if (kind == Identity::Kind::kernel || kind == Identity::Kind::no_file) {
    functions_.push_back({binary, fmt::format("{:#x}", start), false});
  } else {
    functions_.push_back(
        {binary, fmt::format("{}+{:#x}", known.binary.short_name(), start), false});
  }
  return found->second;
}

Index Code::stack_of(Index function, Index caller) {
  stack_of_only_.resize(functions_.size(), none);
  Index &stack =
      caller == none
          ? stack_of_only_[function]
          : frame_indexes_.try_emplace(uint64_t{caller} << 32 | function, none).first->second;
  if (stack == none) {
    stack = static_cast<Index>(frames_.size());
    frames_.push_back({function, caller});
  }
  return stack;
}

}  // namespace tare::cli::profile
