#include "sampling/decode.h"

#include <string.h>

#include "sampling/layout.h"
#include "sampling/sink.h"

struct word_cursor {
  const uint64_t *at, *end;
  bool bad;
};

static const uint64_t *take_words(struct word_cursor *in, uint64_t count) {
  const uint64_t *words = in->at;
  in->bad |= count > (uint64_t)(in->end - in->at);
  if (in->bad) return NULL;
  in->at += count;
  return words;
}

static uint64_t take_word(struct word_cursor *in) {
  const uint64_t *word = take_words(in, 1);
  return word ? *word : 0;
}

static void take_pair(struct word_cursor *in, int32_t *first, int32_t *second) {
  uint64_t word = take_word(in);
  int32_t halves[2];
  memcpy(halves, &word, sizeof word);
  *first = halves[0], *second = halves[1];
}

static const char *take_string(struct word_cursor *in) {
  in->bad |= !memchr(in->at, '\0', (size_t)(in->end - in->at) * sizeof(uint64_t));
  return (const char *)in->at;
}

static struct word_cursor body_of(const struct perf_event_header *raw) {
  const uint64_t *words = (const void *)raw;
  return (struct word_cursor){words + 1, words + raw->size / sizeof(uint64_t), false};
}

uint64_t decode_event_id(const struct perf_event_header *raw) {
  struct word_cursor in = body_of(raw);
  return in.at == in.end ? 0 : raw->type == PERF_RECORD_SAMPLE ? *in.at : in.end[-1];
}

/* The kernel starts the chain at the interrupt, which for a precise sample is after `ip`. */
static void take_chain(struct word_cursor *in, const struct record_layout *layout,
                       struct decoded *out) {
  struct tare_sample *sample = &out->as.sample;
  uint64_t count = take_word(in);
  const uint64_t *entries = take_words(in, count);
  bool began_in_kernel = sample->record.flags & TARE_IN_KERNEL, in_kernel = false;
  uint64_t frames = 0;
  for (uint64_t i = 0; entries && i < count; i++) frames += entries[i] < (uint64_t)PERF_CONTEXT_MAX;
  if (frames >= layout->most_frames) sample->record.flags |= TARE_STACK_TOO_DEEP;
  for (uint64_t i = 0; entries && i < count && sample->chain_length < MAX_WORDS; i++) {
    if (entries[i] >= (uint64_t)PERF_CONTEXT_MAX) {
      in_kernel = entries[i] != (uint64_t)PERF_CONTEXT_USER;
    } else if (!in_kernel || began_in_kernel) {
      if (in_kernel) sample->kernel_depth = sample->chain_length + 1;
      out->chain[sample->chain_length++] = entries[i];
    }
  }
  if (began_in_kernel && !sample->kernel_depth) {
    if (sample->chain_length == MAX_WORDS) sample->chain_length--;
    memmove(out->chain + 1, out->chain, sample->chain_length++ * sizeof(uint64_t));
    sample->kernel_depth = 1;
  }
  out->chain_start = sample->chain_length ? out->chain[0] : 0;
  if (!sample->chain_length) sample->chain_length = 1;
  out->chain[0] = sample->ip;
}

/* NULL if the thread had none to give. */
static const uint64_t *take_registers(struct word_cursor *in, uint64_t mask) {
  if (!mask || take_word(in) == PERF_SAMPLE_REGS_ABI_NONE) return NULL;
  return take_words(in, (uint64_t)__builtin_popcountll(mask));
}

static uint64_t register_of(const uint64_t *values, uint64_t mask, uint64_t wanted) {
  return values && mask & wanted ? values[__builtin_popcountll(mask & (wanted - 1))] : 0;
}

static void use_registers(const uint64_t *user, const uint64_t *interrupt,
                          const struct record_layout *layout, struct decoded *out) {
  struct tare_sample *sample = &out->as.sample;
  bool in_kernel = sample->record.flags & TARE_IN_KERNEL;
  const uint64_t *all = layout->interrupt_registers ? interrupt : user;
  uint64_t all_mask =
      layout->interrupt_registers ? layout->interrupt_registers : layout->user_registers;
  if (layout->flags & TARE_SAMPLE_REGISTERS && all) {
    sample->registers = all;
    sample->register_count = (uint32_t)__builtin_popcountll(all_mask);
  }
  uint64_t tag = in_kernel ? register_of(user, layout->user_registers, TAG_REGISTER)
                           : register_of(all, all_mask, TAG_REGISTER);
  if (layout->flags & TARE_SAMPLE_TAG && (tag & ~TARE_TAG_ID_MASK) == TARE_TAG_SIGNATURE) {
    sample->tag = tag & TARE_TAG_ID_MASK;
    sample->record.flags |= TARE_HAS_TAG;
  }
  uint64_t entry = register_of(user, layout->user_registers, IP_REGISTER);
  if (in_kernel && entry && !sample->chain_length) {
    out->chain[0] = sample->ip, out->chain[1] = entry;
    sample->chain_length = 2, sample->kernel_depth = 1;
  }
}

/* The ring has room for all that was asked, of which the kernel fills what the stack holds. */
static void take_stack(struct word_cursor *in, const uint64_t *user, struct decoded *out) {
  struct tare_sample *sample = &out->as.sample;
  uint64_t room = take_word(in);
  const uint64_t *stack = take_words(in, room / sizeof *stack);
  uint64_t filled = room ? take_word(in) : 0;
  if (!user || in->bad || filled > room) return;
  sample->user_registers = user, sample->stack = stack, sample->stack_size = filled;
  if (sample->kernel_depth || !out->chain_start || out->chain_start == sample->ip) return;
  /* The kernel puts a precise `ip` among registers that are otherwise those of the interrupt. */
  size_t bytes = (size_t)__builtin_popcountll(GENERAL_REGISTERS) * sizeof *user;
  sample->user_registers = memcpy(out->user_registers, user, bytes);
  out->user_registers[__builtin_popcountll(GENERAL_REGISTERS & (IP_REGISTER - 1))] =
      out->chain_start;
}

/* A tracepoint's entry follows its size, and is padded to whole words. */
static void take_entry(struct word_cursor *in, struct tare_sample *sample) {
  const char *start = (const char *)in->at;
  int32_t size, first_bytes;
  take_pair(in, &size, &first_bytes);
  in->bad |= size < (int32_t)sizeof first_bytes;
  if (!take_words(in, ((uint32_t)size - sizeof first_bytes + 7) / sizeof(uint64_t))) return;
  sample->bytes = start + sizeof size, sample->byte_count = (uint32_t)size;
}

static void take_sample(struct word_cursor *in, uint16_t misc, const struct record_layout *layout,
                        struct decoded *out) {
  struct tare_sample *sample = &out->as.sample;
  *sample = (struct tare_sample){.record = RECORD_OF(*sample, layout->sample_kind),
                                 .period = layout->period,
                                 .stream = layout->stream,
                                 .chain = out->chain};
  struct tare_record *record = &sample->record;
  unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
  bool in_guest = mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
  if (mode != PERF_RECORD_MISC_USER) record->flags |= TARE_IN_KERNEL;
  if (misc & PERF_RECORD_MISC_EXACT_IP && !in_guest) record->flags |= TARE_EXACT_IP;
  take_word(in);
  sample->ip = take_word(in);
  if (in_guest) sample->ip = 0; /* a guest's address would be named by this machine's symbols */
  take_pair(in, &record->pid, &record->tid);
  if (layout->fields & PERF_SAMPLE_TIME)
    record->time = take_word(in);
  else
    record->flags |= TARE_ROUGH_TIME;
  if (layout->fields & PERF_SAMPLE_ADDR) sample->address = take_word(in);
  if (layout->fields & PERF_SAMPLE_PERIOD) sample->period = take_word(in);
  if (layout->fields & PERF_SAMPLE_READ) take_words(in, layout->read_words);
  if (layout->fields & PERF_SAMPLE_CALLCHAIN) take_chain(in, layout, out);
  if (layout->fields & PERF_SAMPLE_RAW) take_entry(in, sample);
  const uint64_t *user = take_registers(in, layout->user_registers);
  if (layout->fields & PERF_SAMPLE_STACK_USER) take_stack(in, user, out);
  if (layout->fields & PERF_SAMPLE_WEIGHT) sample->latency = take_word(in);
  if (layout->fields & PERF_SAMPLE_DATA_SRC) sample->data_source = take_word(in);
  use_registers(user, take_registers(in, layout->interrupt_registers), layout, out);
}

static void take_mapping(struct word_cursor *in, uint16_t misc, struct decoded *out) {
  enum { FILE_WORDS = 3, BUILD_ID_OFFSET = 4 };
  struct tare_mapping *mapping = &out->as.mapping;
  take_pair(in, &mapping->record.pid, &mapping->record.tid);
  mapping->start = take_word(in);
  mapping->length = take_word(in);
  mapping->offset = take_word(in);
  const uint64_t *file = take_words(in, FILE_WORDS);
  take_word(in);
  mapping->path = take_string(in);
  mapping->build_id = out->build_id;
  mapping->file_size = mapping->file_mtime_ns = out->inode = 0;
  out->build_id[0] = '\0';
  const unsigned char *bytes = (const unsigned char *)file;
  if (!file) return;
  if (!(misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
    out->inode = file[1];
  else if (bytes[0] <= FILE_WORDS * sizeof(uint64_t) - BUILD_ID_OFFSET)
    build_id_to_text(bytes + BUILD_ID_OFFSET, bytes[0], out->build_id);
}

static void take_task(struct word_cursor *in, uint32_t type, struct tare_task *task) {
  task->parent_pid = task->parent_tid = 0;
  task->name = "";
  if (type == PERF_RECORD_COMM) {
    take_pair(in, &task->record.pid, &task->record.tid);
    task->name = take_string(in);
  } else {
    take_pair(in, &task->record.pid, &task->parent_pid);
    take_pair(in, &task->record.tid, &task->parent_tid);
  }
}

static uint32_t kind_of(const struct perf_event_header *raw) {
  switch (raw->type) {
    case PERF_RECORD_MMAP2:
      return TARE_RECORD_MAPPING;
    case PERF_RECORD_COMM:
      return raw->misc & PERF_RECORD_MISC_COMM_EXEC ? TARE_RECORD_EXEC : TARE_RECORD_NAME;
    case PERF_RECORD_FORK:
      return TARE_RECORD_FORK;
    case PERF_RECORD_EXIT:
      return TARE_RECORD_EXIT;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
      return raw->misc & PERF_RECORD_MISC_SWITCH_OUT ? TARE_RECORD_SWITCH_OUT
                                                     : TARE_RECORD_SWITCH_IN;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
      return TARE_RECORD_LOST;
    case PERF_RECORD_THROTTLE:
      return TARE_RECORD_THROTTLE;
    default:
      return 0;
  }
}

static bool take_trailer(struct word_cursor *in, uint64_t fields, struct tare_record *record) {
  int words = fields & PERF_SAMPLE_TIME ? 3 : 2;
  if (in->end - in->at < words) return false;
  struct word_cursor trailer = {in->end - words, in->end, false};
  in->end = trailer.at;
  take_pair(&trailer, &record->pid, &record->tid);
  if (fields & PERF_SAMPLE_TIME)
    record->time = take_word(&trailer);
  else
    record->flags |= TARE_ROUGH_TIME;
  return true;
}

bool decode_record(const struct perf_event_header *raw, const struct record_layout *layout,
                   struct decoded *out) {
  struct word_cursor in = body_of(raw);
  if (raw->type == PERF_RECORD_SAMPLE) {
    take_sample(&in, raw->misc, layout, out);
    return !in.bad && layout->sample_kind;
  }
  uint32_t kind = kind_of(raw);
  struct tare_record *record = &out->as.record;
  *record = (struct tare_record){.size = (uint32_t)format_struct_size(kind), .type = kind};
  if (!kind || !take_trailer(&in, layout->fields, record)) return false;
  if (kind == TARE_RECORD_MAPPING) {
    take_mapping(&in, raw->misc, out);
  } else if (kind == TARE_RECORD_LOST) {
    if (raw->type == PERF_RECORD_LOST) take_word(&in);
    out->as.gap.count = take_word(&in);
  } else if (kind == TARE_RECORD_SWITCH_OUT) {
    if (raw->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) record->flags |= TARE_PREEMPTED;
  } else if (kind >= TARE_RECORD_NAME && kind <= TARE_RECORD_EXIT) {
    take_task(&in, raw->type, &out->as.task);
  }
  return !in.bad;
}
