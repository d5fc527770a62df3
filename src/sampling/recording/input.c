#include "sampling/recording/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "kernel/descriptor_share.h"
#include "support/error.h"

/* Gives how many bytes there are from `at` on, which is fewer than wanted only at the end. */
static size_t fetch(struct file_input *input, size_t wanted) {
  if (input->end - input->at >= wanted || input->is_at_end) return input->end - input->at;
  memmove(input->bytes, input->bytes + input->at, input->end - input->at);
  input->end -= input->at;
  input->at = 0;
  while (input->end < wanted && !input->is_at_end) {
    ssize_t got = read(input->fd, input->bytes + input->end, INPUT_STEP_BYTES);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) input->error = -errno;
    input->is_at_end = got <= 0;
    if (got > 0) input->end += (size_t)got;
  }
  return input->end;
}

static void pass(struct file_input *input, size_t count) {
  input->at += count;
  input->offset += count;
}

static enum input_result next_of_version_1(struct file_input *input, struct cursor *entries) {
  size_t count = fetch(input, MAX_NUMBER_BYTES + MAX_BODY_BYTES);
  const unsigned char *start = input->bytes + input->at;
  struct cursor in = {start, start + count, false}, body;
  *entries = (struct cursor){start, start, false};
  while (format_take_entry(&in, &body)) entries->end = in.at;
  pass(input, (size_t)(entries->end - start));
  if (entries->end > start) return INPUT_ENTRIES;
  in = (struct cursor){start, start + count, false};
  uint64_t length = take_number(&in);
  bool is_cut = in.bad ? in.at == in.end : length > 0 && length <= MAX_BODY_BYTES;
  return is_cut ? INPUT_CUT_SHORT : input_skip_chunk(input, 0, entries);
}

enum block_verdict { SOUND, CUT, UNSOUND };

static enum block_verdict judge_block(struct file_input *input, struct block *block) {
  size_t count = fetch(input, BLOCK_HEADER_BYTES);
  if (count < BLOCK_HEADER_BYTES)
    return count && input->bytes[input->at] != (unsigned char)*BLOCK_TAG ? UNSOUND : CUT;
  if (!block_take_header(input->bytes + input->at, block)) return UNSOUND;
  if (input->block.chunk && block->recording != input->block.recording) return UNSOUND;
  size_t size = BLOCK_HEADER_BYTES + block->length;
  if (fetch(input, size) < size) return CUT;
  const unsigned char *entries = input->bytes + input->at + BLOCK_HEADER_BYTES;
  return block_checksum(entries, block->length) == block->checksum ? SOUND : UNSOUND;
}

static void give_block(struct file_input *input, const struct block *block,
                       struct cursor *entries) {
  const unsigned char *start = input->bytes + input->at + BLOCK_HEADER_BYTES;
  *entries = (struct cursor){start, start + block->length, false};
  input->block = *block;
  pass(input, BLOCK_HEADER_BYTES + block->length);
}

/* A file may start with any chunk. */
static bool follows(const struct block *block, const struct block *last) {
  if (!last->chunk) return block->starts_chunk;
  return block->position == last->position + BLOCK_HEADER_BYTES + last->length &&
         block->starts_chunk == last->ends_chunk && block->chunk == last->chunk + last->ends_chunk;
}

static bool find_later_chunk(struct file_input *input, struct block *block) {
  for (size_t count; (count = fetch(input, 1));) {
    const unsigned char *start = input->bytes + input->at;
    const unsigned char *tag = memchr(start, *BLOCK_TAG, count);
    pass(input, tag ? (size_t)(tag - start) : count);
    if (!tag) continue;
    if (judge_block(input, block) == SOUND && block->starts_chunk &&
        block->chunk > input->block.chunk)
      return true;
    pass(input, 1);
  }
  return false;
}

enum input_result input_skip_chunk(struct file_input *input, size_t left, struct cursor *entries) {
  struct skipped *skipped = &input->skipped;
  *skipped = (struct skipped){.from = input->offset - left, .first_chunk = input->block.chunk};
  if (!left && input->block.ends_chunk) skipped->first_chunk++;
  *entries = (struct cursor){0};
  struct block block;
  if (input->version == 1 || !find_later_chunk(input, &block)) return INPUT_DAMAGED;
  skipped->to = input->offset;
  skipped->next_chunk = block.chunk;
  give_block(input, &block, entries);
  return INPUT_AFTER_DAMAGE;
}

enum input_result input_next(struct file_input *input, struct cursor *entries) {
  if (input->version == 1) return next_of_version_1(input, entries);
  struct block block;
  enum block_verdict verdict = judge_block(input, &block);
  if (verdict == SOUND && follows(&block, &input->block)) {
    give_block(input, &block, entries);
    return INPUT_ENTRIES;
  }
  enum input_result result = input_skip_chunk(input, 0, entries);
  return result == INPUT_DAMAGED && verdict == CUT ? INPUT_CUT_SHORT : result;
}

int input_open(struct file_input *input, const char *path) {
  input->fd = descriptor_off_streams(open(path, O_RDONLY | O_CLOEXEC));
  size_t count = input->fd < 0 ? 0 : fetch(input, PREAMBLE_BYTES);
  int error = input->fd < 0 ? input->fd : input->error;
  if (error) return fail(error, "cannot read \"%s\": %s.", path, strerror(-error));
  if (count < PREAMBLE_BYTES || memcmp(input->bytes, TARE_RECORDING_MAGIC, MAGIC_BYTES) != 0)
    return fail(-EILSEQ, "%s is %s. `tare record` makes one.", path,
                count ? "not a recording" : "empty, and so not a recording");
  input->version = take_32(input->bytes + MAGIC_BYTES);
  if (input->version < 1 || input->version > TARE_RECORDING_VERSION)
    return fail(-ENOTSUP,
                "%s is a recording of version %u, and this tare reads versions 1 to %d. Use a "
                "newer tare.",
                path, input->version, TARE_RECORDING_VERSION);
  pass(input, PREAMBLE_BYTES);
  return 0;
}

int input_rewind(struct file_input *input) {
  if (lseek(input->fd, PREAMBLE_BYTES, SEEK_SET) < 0)
    return fail(-errno, "cannot read the recording again: %s. Save it to a file first.",
                strerror(errno));
  input->offset = PREAMBLE_BYTES;
  input->at = input->end = 0;
  input->is_at_end = false;
  input->error = 0;
  input->block = (struct block){0};
  return 0;
}

void input_close(struct file_input *input) {
  if (input->fd >= 0) close(input->fd);
}
