#include "events/tables/inflate.h"

#include <stdlib.h>

enum { LONGEST_CODE = 15, END_OF_BLOCK = 256, LITERALS = 288, DISTANCES = 32, LENGTH_CODES = 19 };
enum block_type { BLOCK_STORED, BLOCK_FIXED, BLOCK_DYNAMIC };

/* For each value of the next `width` bits: 16 times the symbol, plus the length of its code. */
struct code {
  unsigned width;
  uint16_t entries[1 << LONGEST_CODE];
};

struct inflater {
  struct slice rest;
  uint64_t bits;
  unsigned bit_count;
  bool is_broken;
  char *begin, *next, *end;
  struct code literals, distances;
};

static unsigned peek(struct inflater *stream, unsigned count) {
  for (; stream->bit_count < count && stream->rest.length; stream->bit_count += 8) {
    stream->bits |= (uint64_t)(unsigned char)*stream->rest.text++ << stream->bit_count;
    stream->rest.length--;
  }
  return (unsigned)stream->bits & ((1U << count) - 1);
}

static unsigned take(struct inflater *stream, unsigned count) {
  unsigned value = peek(stream, count);
  if (count > stream->bit_count) return stream->is_broken = true, 0;
  stream->bits >>= count;
  stream->bit_count -= count;
  return value;
}

static unsigned take_symbol(struct inflater *stream, const struct code *code) {
  unsigned entry = code->entries[peek(stream, code->width)];
  stream->is_broken |= !entry;
  take(stream, entry % 16);
  return entry / 16;
}

/* Codes count upward within each length, and are sent from their highest bit. */
static void build(struct code *code, const uint8_t *lengths, unsigned count) {
  code->width = 0;
  for (unsigned symbol = 0; symbol < count; symbol++)
    if (lengths[symbol] > code->width) code->width = lengths[symbol];
  memset(code->entries, 0, sizeof *code->entries << code->width);
  for (unsigned length = 1, next = 0; length <= code->width; length++, next *= 2) {
    for (unsigned symbol = 0; symbol < count; symbol++) {
      if (lengths[symbol] != length) continue;
      unsigned reversed = 0;
      for (unsigned bit = 0; bit < length; bit++) reversed = reversed << 1 | (next >> bit & 1);
      for (; reversed >> code->width == 0; reversed += 1U << length)
        code->entries[reversed] = (uint16_t)(symbol * 16 + length);
      next++;
    }
  }
}

static void use_fixed_codes(struct inflater *stream) {
  uint8_t lengths[LITERALS];
  memset(lengths, 8, LITERALS);
  memset(lengths + 144, 9, 256 - 144);
  memset(lengths + 256, 7, 280 - 256);
  build(&stream->literals, lengths, LITERALS);
  memset(lengths, 5, DISTANCES);
  build(&stream->distances, lengths, DISTANCES);
}

static void read_codes(struct inflater *stream) {
  static const uint8_t order[LENGTH_CODES] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                              11, 4,  12, 3, 13, 2, 14, 1, 15};
  unsigned literals = 257 + take(stream, 5), distances = 1 + take(stream, 5);
  uint8_t lengths[LITERALS + DISTANCES] = {0};
  for (unsigned i = 0, count = 4 + take(stream, 4); i < count; i++)
    lengths[order[i]] = (uint8_t)take(stream, 3);
  build(&stream->literals, lengths, LENGTH_CODES);
  for (unsigned i = 0; i < literals + distances && !stream->is_broken;) {
    unsigned length = take_symbol(stream, &stream->literals), repeats = 1;
    if (length == 16) repeats = 3 + take(stream, 2);
    if (length == 17) repeats = 3 + take(stream, 3);
    if (length == 18) repeats = 11 + take(stream, 7);
    if (length > LONGEST_CODE) length = length == 16 && i ? lengths[i - 1] : 0;
    while (repeats-- && i < literals + distances) lengths[i++] = (uint8_t)length;
  }
  build(&stream->literals, lengths, literals);
  build(&stream->distances, lengths + literals, distances);
}

/* After the first two steps, each `step` symbols have one more extra bit than those before. */
static size_t take_amount(struct inflater *stream, unsigned symbol, unsigned step) {
  if (symbol < 2 * step) return symbol;
  unsigned extra_bits = symbol / step - 1;
  return ((size_t)(step + symbol % step) << extra_bits) + take(stream, extra_bits);
}

static void put(struct inflater *stream, unsigned byte) {
  stream->is_broken |= stream->next == stream->end;
  if (!stream->is_broken) *stream->next++ = (char)byte;
}

static void read_symbols(struct inflater *stream) {
  enum { LONGEST_COPY = 285 };
  unsigned symbol;
  while (!stream->is_broken && (symbol = take_symbol(stream, &stream->literals)) != END_OF_BLOCK) {
    if (symbol < END_OF_BLOCK) {
      put(stream, symbol);
      continue;
    }
    size_t length = symbol == LONGEST_COPY ? 258 : 3 + take_amount(stream, symbol - 257, 4);
    size_t distance = 1 + take_amount(stream, take_symbol(stream, &stream->distances), 2);
    char *to = stream->next;
    stream->is_broken |=
        distance > (size_t)(to - stream->begin) || length > (size_t)(stream->end - to);
    if (stream->is_broken) return;
    stream->next += length;
    for (const char *from = to - distance; length--;) *to++ = *from++; /* they may overlap */
  }
}

static void read_stored(struct inflater *stream) {
  take(stream, stream->bit_count % 8);
  unsigned length = take(stream, 16);
  take(stream, 16);
  while (length-- && !stream->is_broken) put(stream, take(stream, 8));
}

struct slice inflate_into(struct arena *arena, struct slice packed, size_t size) {
  char *text = arena_take(arena, size);
  struct inflater *stream = text ? calloc(1, sizeof *stream) : NULL;
  if (!stream) return arena->exhausted = true, slice_of("");
  stream->rest = packed;
  stream->begin = stream->next = text;
  stream->end = text + size;
  for (bool is_last = false; !is_last && !stream->is_broken;) {
    is_last = take(stream, 1);
    unsigned type = take(stream, 2);
    stream->is_broken |= type > BLOCK_DYNAMIC;
    if (type == BLOCK_FIXED) use_fixed_codes(stream);
    if (type == BLOCK_DYNAMIC) read_codes(stream);
    (type == BLOCK_STORED ? read_stored : read_symbols)(stream);
  }
  bool is_whole = !stream->is_broken && stream->next == stream->end;
  free(stream);
  return (struct slice){text, is_whole ? size : 0};
}
