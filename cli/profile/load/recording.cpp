#include "profile/load/recording.h"

#include <sys/stat.h>

#include <cerrno>
#include <fstream>
#include <new>

#include "support/errors.h"

namespace tare::cli::profile {

bool is_recording(const std::string &path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  std::string start(sizeof TARE_RECORDING_MAGIC - 1, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return start == TARE_RECORDING_MAGIC;
}

Recording::Recording(const std::string &path)
    : path_(path), handle_(nullptr, tare_recording_close) {
  tare_recording *opened = nullptr;
  if (tare_recording_open(&opened, path.c_str()) < 0) throw Error(tare_last_error());
  handle_.reset(opened);
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  same_boot_ = !boot.empty() && boot == origin().boot_id;
}

const tare_record *Recording::next() {
  const tare_record *record = nullptr;
  const int result = tare_recording_next(handle_.get(), &record);
  if (result == -ENOMEM) throw std::bad_alloc();
  if (result < 0) throw Error(tare_last_error());
  if (++records_read_ % 4096 == 0) memory_.check();
  return result > 0 ? record : nullptr;
}

void Recording::rewind() {
  if (tare_recording_rewind(handle_.get()) < 0) throw Error(tare_last_error());
}

uint64_t Recording::streams_for(tare_role role) const {
  uint64_t bits = 0;
  for (uint64_t i = 0; i < sampling().stream_count && i < TARE_MAX_STREAMS; i++) {
    if (sampling().streams[i]->role == role) bits |= uint64_t{1} << i;
  }
  return bits;
}

bool Recording::samples_whole_cpus() const {
  return sampling().stream_count > 0 && sampling().streams[0]->on_cpus;
}

Identity Recording::here(Identity identity) const {
  const bool is_our_vdso = identity.kind == Identity::Kind::vdso && identity.size == sizeof(void *);
  identity.same_kernel = same_boot_ && (identity.kind == Identity::Kind::kernel || is_our_vdso);
  return identity;
}

}  // namespace tare::cli::profile
