// Loops in assembly, so that what they do owes nothing to the compiler. A turn ends with two
// instructions that count down and branch back. Each architecture's turns have the same counts.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tare::cli::validation {

// The memory that a loop works on, and its generator of random numbers.
struct Walk {
  char *base = nullptr;
  uint64_t slots = 0;
  uint64_t stride = 0;
  uint64_t random = 0x9e3779b97f4a7c15;
};

// Each random number is the last one times this, plus one. Only the high bits are used.
constexpr uint64_t random_factor = 6364136223846793005;

// There must be a turn.
using Loop = void (*)(uint64_t turns, Walk &walk);

enum class Operation : uint8_t { add, subtract, multiply, divide, root, fused };

// Eight floating-point instructions a turn, all alike.
struct Arithmetic {
  const char *unit;  // "scalar", "avx"
  Operation operation;
  int element_bits;
  int bits;
  bool is_offered;  // by this CPU and Linux, as they say
  Loop loop;
};

struct Loops {
  Loop integer = nullptr;       // 16 additions, each of which waits for the last
  Loop taken = nullptr;         // a comparison, and 8 conditional branches forward
  Loop not_taken = nullptr;     // a comparison, and 8 that fall through
  Loop jumps = nullptr;         // 8 jumps
  Loop calls = nullptr;         // 4 calls and their returns
  Loop coin = nullptr;          // 3 instructions, and a branch that skips 4 more half of the time
  Loop loads = nullptr;         // one from each of the first 8 slots, which are 64 bytes apart
  Loop stores = nullptr;        // the same
  Loop system_calls = nullptr;  // 2 instructions, which ask for the parent's id

  // These use one slot a turn, chosen at random, so no prefetcher can know the next. Data must be
  // zeros: each load's value goes into the next choice, which makes the loads wait for each other.
  Loop random_load = nullptr;
  Loop random_store = nullptr;
  Loop random_call = nullptr;
  Loop random_evict = nullptr;  // from every cache
  std::string_view return_code = {};

  // Only Arm has presets for these.
  Loop barriers = nullptr;         // one of each of the 3 kinds
  Loop exclusives = nullptr;       // 4 exclusive loads, each with its store
  Loop lost_exclusives = nullptr;  // 4 exclusive stores, each after its reservation was dropped

  std::vector<Arithmetic> arithmetic = {};
};

#if defined(__x86_64__) || defined(__aarch64__)
Loops loops_of_this_cpu();
#else
inline Loops loops_of_this_cpu() {
  return {};
}
#endif

}  // namespace tare::cli::validation
