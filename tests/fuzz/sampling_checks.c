#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "checks.h"
#include "kernel/ring.h"
#include "sampling/decode.h"
#include "sampling/layout.h"
#include "sampling/recording/block.h"

static const char *check_record(const struct tare_record *record) {
  if (record->size != format_struct_size(record->type)) return "a record has the wrong size";
  if (record->type != TARE_RECORD_SAMPLE && record->type != TARE_RECORD_FAULT &&
      record->type != TARE_RECORD_USER_STATE)
    return NULL;
  const struct tare_sample *sample = (const void *)record;
  return sample->kernel_depth > sample->chain_length || sample->chain_length > MAX_WORDS
             ? "a call chain's lengths disagree"
             : NULL;
}

static int open_memory(int fd, struct tare_recording **recording) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  return tare_recording_open(recording, path);
}

/* Returns the number of records, which it also gives to `copy` unless that is NULL. */
static size_t read_all(struct tare_recording *recording, struct tare_writer *copy,
                       const char **fault) {
  const struct tare_record *record;
  size_t count = 0;
  for (; !*fault && tare_recording_next(recording, &record) > 0; count++) {
    *fault = check_record(record);
    if (copy && tare_writer_add(record, copy) < 0)
      *fault = "a record that was read cannot be written";
  }
  if (!*fault && !tare_recording_ending(recording)) *fault = "the records stop without an ending";
  return count;
}

/* What can be read can be read again, and written, and the copy is whole. */
static const char *check_file(const void *data, size_t size) {
  int fd = memfd_create("original", MFD_CLOEXEC), copy_fd = memfd_create("copy", MFD_CLOEXEC);
  struct tare_recording *recording = NULL, *again = NULL;
  struct tare_writer *copy;
  const char *fault =
      write(fd, data, size) == (ssize_t)size ? NULL : "the file could not be written";
  if (!fault && open_memory(fd, &recording) == 0 &&
      tare_writer_open(&copy, copy_fd, tare_recording_origin(recording),
                       tare_recording_sampling(recording)) == 0) {
    size_t count = read_all(recording, copy, &fault);
    tare_writer_close(copy, tare_recording_totals(recording));
    if (!fault &&
        (tare_recording_rewind(recording) < 0 || read_all(recording, NULL, &fault) != count))
      fault = "a second reading differs";
    if (!fault && (open_memory(copy_fd, &again) < 0 || read_all(again, NULL, &fault) != count ||
                   tare_recording_ending(again) != TARE_ENDING_COMPLETE))
      fault = "a copy differs";
  }
  tare_recording_close(recording);
  tare_recording_close(again);
  close(fd);
  close(copy_fd);
  return fault;
}

/* Changed bytes seldom get past a checksum, so the file is also read with those made right. */
const char *check_recording(const char *data, size_t size) {
  const char *fault = check_file(data, size);
  unsigned char *sealed = fault || size <= PREAMBLE_BYTES ? NULL : malloc(size);
  if (!sealed) return fault;
  memcpy(sealed, data, size);
  size_t at = PREAMBLE_BYTES;
  for (struct block block; size - at >= BLOCK_HEADER_BYTES;
       at += BLOCK_HEADER_BYTES + block.length) {
    block_take_header(sealed + at, &block);
    size_t left = size - at - BLOCK_HEADER_BYTES;
    if (block.length > left) block.length = (uint32_t)left;
    block.position = at;
    block.checksum = block_checksum(sealed + at + BLOCK_HEADER_BYTES, block.length);
    block_put_header(sealed + at, &block);
  }
  fault = check_file(sealed, size);
  free(sealed);
  return fault;
}

struct ring_check {
  struct record_layout layout;
  const char *fault;
};

/* The record is copied, so that a sanitizer sees a read past its end. */
static bool check_ring_record(const struct perf_event_header *raw, void *context) {
  static struct decoded decoded;
  static unsigned char bytes[MAX_BODY_BYTES];
  struct ring_check *check = context;
  struct perf_event_header *alone = malloc(raw->size);
  if (!alone) return true;
  memcpy(alone, raw, raw->size);
  decode_event_id(alone);
  if (decode_record(alone, &check->layout, &decoded) && !check->fault) {
    check->fault = check_record(&decoded.as.record);
    format_put_fields(bytes, decoded.as.record.type, &decoded.as);
  }
  free(alone);
  return true;
}

/* The first byte chooses the layout, and the second where in the ring the rest begins. */
const char *check_ring(const char *data, size_t size) {
  enum { RING_BYTES = 2048 };
  static struct ring_scratch scratch;
  static uint64_t words[RING_BYTES / sizeof(uint64_t)];
  if (size < 2) return NULL;
  unsigned choice = (unsigned char)data[0];
  struct perf_event_attr attr = {
      .precise_ip = choice >> 4 & 1, .exclude_kernel = choice >> 5 & 1, .freq = choice >> 6 & 1};
  layout_apply(&attr, choice & 0xf, false);
  if (choice >> 7) attr.sample_type &= ~(uint64_t)PERF_SAMPLE_TIME;
  struct ring_check check = {.layout = {.sample_kind = TARE_RECORD_SAMPLE,
                                        .fields = attr.sample_type,
                                        .user_registers = attr.sample_regs_user,
                                        .interrupt_registers = attr.sample_regs_intr,
                                        .period = 1,
                                        .flags = choice & 0xf}};
  struct perf_event_mmap_page page = {.data_tail = (unsigned char)data[1] * sizeof(uint64_t)};
  struct ring ring = {&page, (unsigned char *)words, RING_BYTES, 0};
  page.data_head = page.data_tail + size - 2;
  for (size_t i = 2; i < size; i++)
    ring.data[(page.data_tail + i - 2) % RING_BYTES] = (unsigned char)data[i];
  ring_drain(&ring, &scratch, check_ring_record, &check);
  return page.data_tail != page.data_head ? "the ring was not emptied" : check.fault;
}
