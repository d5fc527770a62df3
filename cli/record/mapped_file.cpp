#include "record/mapped_file.h"

#include "record/naming/recorded_file.h"

namespace tare::cli::sampling {

Descriptor open_mapped_file(const tare_mapping &mapping) {
  if (const auto view = naming::ProcessView::of(mapping.record.pid))
    return naming::open_recorded_file(mapping, *view);
  const auto identity = profile::Identity::of(mapping);
  return naming::if_recorded(naming::open_if_regular(identity.path), identity);
}

}  // namespace tare::cli::sampling
