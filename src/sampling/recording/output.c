#include "sampling/recording/output.h"

#include <errno.h>
#include <unistd.h>

#include "sampling/format.h"
#include "support/error.h"

int output_preamble(int fd) {
  unsigned char preamble[PREAMBLE_BYTES] = TARE_RECORDING_MAGIC;
  put_32(preamble + MAGIC_BYTES, TARE_RECORDING_VERSION);
  return output_bytes(fd, preamble, sizeof preamble);
}

int output_bytes(int fd, const unsigned char *bytes, size_t length) {
  for (size_t done = 0; done < length;) {
    ssize_t written = write(fd, bytes + done, length - done);
    if (written > 0)
      done += (size_t)written;
    else if (written == 0 || errno != EINTR)
      return written ? -errno : -ENOSPC;
  }
  return 0;
}

int output_fail(int error) {
  return fail(error, "cannot write the recording: %s.", strerror(-error));
}
