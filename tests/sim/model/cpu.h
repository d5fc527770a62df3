// The two traps by which the shipped machine code runs on the simulated PMU: rdpmc faults and a
// handler answers it, and the trap flag stops a call between any two instructions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

struct tare_set;

namespace sim {

void install_trap_handlers();

// Where the host lets any program use rdpmc, it reads the real PMU and nothing can be simulated.
bool rdpmc_faults();

using Call = int (*)(tare_set *set, int64_t *values);

struct Boundary {
  size_t number = 0;              // the instructions done so far
  const uint8_t *next = nullptr;  // the one about to run

  bool is_last() const;
  // False in libc and in the vDSO.
  bool is_in_program() const;
};

// Makes the call, and runs `visit` in a signal handler before its first instruction and after each
// one. Once `visit` returns false the rest of the call runs freely. Returns the call's result.
// Given `from`, a boundary in the program, it may run freely until that instruction first comes up.
int step_through(Call call, tare_set *set, int64_t *values,
                 const std::function<bool(Boundary)> &visit, Boundary from = {});

// Suspends stepping in its scope, since a user's signal cannot land inside the kernel.
class Unstepped {
 public:
  Unstepped();
  ~Unstepped();
  Unstepped(const Unstepped &) = delete;
  Unstepped &operator=(const Unstepped &) = delete;

 private:
  uint64_t trap_flag_;
};

}  // namespace sim
