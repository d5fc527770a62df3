#include "record/kept_names.h"

namespace tare::cli::sampling {
namespace {

struct Naming : Stage {
  Naming() : Stage(0) {}
  int take(const tare_record &record) override { return pass(record); }
};

}  // namespace

std::unique_ptr<Stage> naming_stage() {
  return std::make_unique<Naming>();
}

}  // namespace tare::cli::sampling
