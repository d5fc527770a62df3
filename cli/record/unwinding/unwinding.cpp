#include "record/unwinding/unwinding.h"

namespace tare::cli::sampling {
namespace {

struct Unwinding : Stage {
  Unwinding() : Stage(0) {}
  int take(const tare_record &record) override { return pass(record); }
};

}  // namespace

std::unique_ptr<Stage> unwinding_stage(const tare_sampling &, CallGraph) {
  return std::make_unique<Unwinding>();
}

}  // namespace tare::cli::sampling
