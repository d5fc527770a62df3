#include "record/probes/probes.h"

namespace tare::cli::sampling {

void Probes::declare(CommandLine &) {}

const tare_probes *Probes::define(int64_t) {
  return nullptr;
}

}  // namespace tare::cli::sampling
