// A kernel is a small test loop whose counts are known. It has nothing to do with Linux's kernel. A
// turn is one pass through the loop.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "doctor/validation/arena.h"
#include "doctor/validation/core.h"
#include "doctor/validation/loops.h"

namespace tare::cli::validation {

// What a kernel is for. Presets choose their kernels by it.
enum class Purpose : uint8_t {
  integer,
  branches,
  misprediction,
  accesses,  // that all hit
  arithmetic,
  ordering,
  system_calls,
  sleep,
  in_l2,
  past_l2,
  in_l3,
  in_memory,
  pages
};

enum class Access : uint8_t { load, store, fetch };

// One turn, on average. The loop's own two instructions are included.
struct Turn {
  double instructions = 0;
  double taken = 1, not_taken = 0, unconditional = 0, mispredicted = 0;
  double barriers = 0, exclusives_won = 0, exclusives_lost = 0;
  double arithmetic = 0;

  Access access = Access::load;
  double accesses = 0;
  std::array<double, 3> misses = {};  // in L1, L2 and L3
  double page_walks = 0;
};

struct Kernel {
  std::string name;
  Purpose purpose;
  Loop loop;
  std::shared_ptr<Arena> arena;
  Turn turn = {};
  std::optional<Arithmetic> arithmetic = {};

  uint64_t turns = 4096;       // of the short run. The long one has twice as many
  uint64_t warming_turns = 0;  // that bring the arena into its cache
  Loop evict = nullptr;        // takes out of the caches all that a run will use
  const char *doubt = "";      // why a right counter may disagree
  const char *obstacle = "";   // why it cannot run here
};

// For the core that the thread is on. There are none for an architecture without loops.
std::vector<Kernel> make_kernels(const Caches &caches, bool is_guest);

}  // namespace tare::cli::validation
