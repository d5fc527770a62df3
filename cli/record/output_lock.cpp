#include "record/output_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <tare/recording.h>

#include <filesystem>

#include "record/path_pattern.h"

namespace tare::cli::sampling {
namespace {

constexpr const char *own_file_remedy =
    "Give each its own file, with %r in -o for the rank or %p for the process.";

// One rank may have finished before the next begins.
void refuse_other_rank(const std::string &path) {
  const int rank = rank_among_several();
  tare_recording *recording = nullptr;
  if (rank < 0 || tare_recording_open(&recording, path.c_str()) < 0) return;
  const int64_t owner = tare_recording_origin(recording)->rank;
  tare_recording_close(recording);
  if (owner < 0 || owner == rank) return;
  throw Error(fmt::format("{} is the recording of rank {}, and this is rank {}. {}", path, owner,
                          rank, own_file_remedy));
}

}  // namespace

// Some file systems have no locks, which is no reason to refuse them.
void lock_output(const Descriptor &file, const std::string &path) {
  if (flock(file.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
    throw Error(fmt::format("another recorder is writing {}. {}", path, own_file_remedy));
}

Descriptor lock_to_replace(std::string &path, bool overwrite) {
  Descriptor file;
  for (const int access : {O_WRONLY, O_RDONLY, O_PATH}) {  // NFS locks only the first
    if (!file) file = Descriptor(open(path.c_str(), access | O_CLOEXEC));
  }
  if (!file) throw os_error("cannot replace " + path);
  lock_output(file, path);
  refuse_other_rank(path);
  if (!overwrite && std::filesystem::file_size(path) > 0) throw exists_error(path);
  path = std::filesystem::canonical(path);
  return file;
}

Error exists_error(const std::string &path) {
  return Error(path + " exists. Choose another name with -o, or replace it with --force." +
               (rank_among_several() < 0 ? "" : " In -o, %r stands for the rank."));
}

}  // namespace tare::cli::sampling
