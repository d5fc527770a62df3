#include "sampling/recording/window.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "kernel/ticks.h"

/* Whole chunks are forgotten, so each is a small part of the limits. */
enum { CHUNKS_IN_TIME = 10, CHUNKS_IN_BYTES = 16, FEWEST_CHUNKS = 2 };

/* The calendar's clock is set and steered, and over days drifts from that of the records. */
static uint64_t clocks_apart(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - ticks_clock_ns();
}

struct window *window_make(uint64_t most_ns, uint64_t most_bytes, uint64_t start_time,
                           uint64_t start_unix_ns) {
  struct window *window = calloc(1, sizeof *window);
  if (!window) return NULL;
  window->most_ns = most_ns, window->most_bytes = most_bytes;
  window->next_part.start = (struct part_start){.time = start_time, .unix_ns = start_unix_ns};
  window->next_part.before.coverage = 1;
  window->span_end = start_time;
  window->unix_offset = start_unix_ns - start_time - clocks_apart();
  return window;
}

static struct held_chunk *make_chunk(const struct run_part *part) {
  struct held_chunk *chunk = calloc(1, sizeof *chunk);
  if (!chunk) return NULL;
  atomic_init(&chunk->references, 1);
  chunk->part = *part;
  return chunk;
}

/* Chunks of all sizes come and go for days, which would leave ever more holes in the heap. */
static bool resize(struct held_chunk *chunk, size_t capacity) {
  void *bytes = chunk->bytes ? mremap(chunk->bytes, chunk->capacity, capacity, MREMAP_MAYMOVE)
                             : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED) return false;
  chunk->bytes = bytes, chunk->capacity = capacity;
  return true;
}

static bool append(struct held_chunk *chunk, const unsigned char *bytes, size_t length) {
  size_t wanted = chunk->length + length;
  if ((!chunk->bytes || wanted > chunk->capacity) && !resize(chunk, 2 * wanted)) return false;
  memcpy(chunk->bytes + chunk->length, bytes, length);
  chunk->length += length;
  return true;
}

struct held_chunk *held_chunk_copy(const struct held_chunk *chunk) {
  struct held_chunk *copy = make_chunk(&chunk->part);
  if (!copy || append(copy, chunk->bytes, chunk->length)) return copy;
  held_chunk_release(copy);
  return NULL;
}

void held_chunk_release(struct held_chunk *chunk) {
  if (atomic_fetch_sub(&chunk->references, 1) > 1) return;
  if (chunk->bytes) munmap(chunk->bytes, chunk->capacity);
  free(chunk);
}

bool window_start_chunk(struct window *window) {
  struct held_chunk *chunk = make_chunk(&window->next_part);
  if (!chunk) return false;
  if (window->newest) resize(window->newest, window->newest->length);
  *(window->newest ? &window->newest->next : &window->oldest) = chunk;
  window->newest = chunk;
  window->chunks++;
  return true;
}

bool window_append(struct window *window, const unsigned char *bytes, size_t length) {
  if (!append(window->newest, bytes, length)) return false;
  window->bytes += length;
  return true;
}

void window_see_span(struct window *window, const struct tare_span *span) {
  /* A gap is counted when it begins, and one that reaches into a part is also that part's. */
  struct run_part *part = &window->newest->part;
  bool is_gap = !(span->streams & 1);
  if (is_gap && window->span_end == part->start.time && part->before.gaps) part->before.gaps--;
  window->has_uncounted_span |= span->events == TARE_MISSING;
  window->span_end = span->record.time;
  window->drain_has_span = true;
}

bool window_end_drain(struct window *window, const struct tare_sample_totals *totals, bool is_full,
                      uint64_t bytes, uint64_t fresh_bytes) {
  uint64_t end = window->span_end;
  bool ends_span = window->drain_has_span;
  window->drain_has_span = false;
  window->totals = *totals;
  window->next_part.start.lacks_records = !ends_span;
  if (ends_span) {
    window->next_part.before = *totals;
    window->next_part.start.time = end;
    window->next_part.start.unix_ns = end + clocks_apart() + window->unix_offset;
  }
  is_full |= fresh_bytes >= window->most_bytes / CHUNKS_IN_BYTES;
  is_full |=
      window->most_ns && end - window->newest->part.start.time >= window->most_ns / CHUNKS_IN_TIME;
  return is_full && (ends_span || bytes >= window->most_bytes / FEWEST_CHUNKS);
}

static void forget_oldest(struct window *window) {
  struct held_chunk *oldest = window->oldest;
  window->oldest = oldest->next;
  window->chunks--;
  window->bytes -= oldest->length;
  held_chunk_release(oldest);
}

static bool is_long_enough_from(const struct window *window, const struct held_chunk *chunk) {
  return window->most_ns && !chunk->part.start.lacks_records &&
         window->span_end - chunk->part.start.time >= window->most_ns;
}

void window_trim(struct window *window) {
  while (window->oldest != window->newest) {
    struct held_chunk *next = window->oldest->next;
    while (next != window->newest && next->part.start.lacks_records) next = next->next;
    if (is_long_enough_from(window, next)) {
      while (window->oldest != next) forget_oldest(window);
    } else if (window->bytes > window->most_bytes) {
      forget_oldest(window);
    } else {
      return;
    }
  }
}

void window_free(struct window *window) {
  while (window && window->oldest) forget_oldest(window);
  free(window);
}
