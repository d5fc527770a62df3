#include <link.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "record/unwinding/walk.h"

namespace tare::cli::unwinding {
namespace {

// The program comes first among what is loaded.
int map_own_program(dl_phdr_info *program, size_t /*size*/, void *space) {
  std::error_code ignored;
  const std::string path = std::filesystem::read_symlink("/proc/self/exe", ignored);
  struct stat status {};
  if (stat(path.c_str(), &status) < 0) return 1;
  tare_mapping mapping{};
  mapping.path = path.c_str();
  mapping.build_id = "";
  mapping.file_size = static_cast<uint64_t>(status.st_size);
  mapping.file_mtime_ns =
      static_cast<uint64_t>(status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec);
  for (size_t i = 0; i < program->dlpi_phnum; i++) {
    const ElfW(Phdr) &segment = program->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X)) continue;
    mapping.start = program->dlpi_addr + segment.p_vaddr;
    mapping.length = segment.p_memsz;
    mapping.offset = segment.p_offset;
    static_cast<AddressSpace *>(space)->map(std::make_shared<Mapping>(mapping));
  }
  return 1;
}

using SampledRegisters = std::array<uint64_t, sampled_register_count>;

SampledRegisters registers_in([[maybe_unused]] const mcontext_t &context) {
  SampledRegisters values{};
#if defined(__aarch64__)
  std::copy(std::begin(context.regs), std::end(context.regs), values.begin());
  values[sp_register] = context.sp;
  values[pc_register] = context.pc;
#elif defined(__x86_64__)
  values[sampled_index_of(fp_register)] = static_cast<uint64_t>(context.gregs[REG_RBP]);
  values[sampled_index_of(sp_register)] = static_cast<uint64_t>(context.gregs[REG_RSP]);
  values[sampled_index_of(pc_register)] = static_cast<uint64_t>(context.gregs[REG_RIP]);
#endif
  return values;
}

// Walks from here up to `top`. The first walk reads the tables, and noise only ever adds time.
[[gnu::noinline]] double time_walks(const AddressSpace &space, const void *top) {
  ucontext_t context{};
  getcontext(&context);
  const SampledRegisters registers = registers_in(context.uc_mcontext);
  const uint64_t sp = registers[sampled_index_of(sp_register)];
  tare_sample sample{};
  sample.record.pid = getpid();
  sample.ip = registers[sampled_index_of(pc_register)];
  sample.chain = &sample.ip;
  sample.chain_length = 1;
  sample.user_registers = registers.data();
  sample.stack = reinterpret_cast<const void *>(sp);
  sample.stack_size = reinterpret_cast<uint64_t>(top) - sp;

  constexpr int walks = 10;
  RuleCache cache;
  std::vector<uint64_t> chain;
  auto least = std::chrono::steady_clock::duration::max();
  for (int i = 0; i < walks; i++) {
    chain.clear();
    const auto start = std::chrono::steady_clock::now();
    walk_stack(sample, space, cache, sampling::CallGraph::automatic, chain);
    least = std::min(least, std::chrono::steady_clock::now() - start);
  }
  return std::chrono::duration<double, std::nano>(least).count();
}

[[gnu::noinline]] double time_walks_below(int frames, const AddressSpace &space, const void *top) {
  const volatile double ns =  // so that each call keeps its frame
      frames ? time_walks_below(frames - 1, space, top) : time_walks(space, top);
  return ns;
}

}  // namespace
}  // namespace tare::cli::unwinding

namespace tare::cli::sampling {

double unwinding_ns() {
  constexpr int usual_depth = 32;  // of a server's stack
  unwinding::AddressSpace space;
  dl_iterate_phdr(unwinding::map_own_program, &space);
  return unwinding::time_walks_below(usual_depth, space, __builtin_frame_address(0));
}

}  // namespace tare::cli::sampling
