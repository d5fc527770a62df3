/* A compiled formula: steps for a stack machine, over the counts of an event's encodings. */
#ifndef TARE_EVENTS_PROGRAM_H
#define TARE_EVENTS_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_STEPS = 1024, MAX_ENCODINGS = 256 };

enum operation {
  OP_COUNT,   /* pushes the count of encoding `index`, times `number` */
  OP_ELAPSED, /* the same, for an encoding of the wall clock */
  OP_NUMBER,
  OP_FLOOR,  /* raises the top to zero */
  OP_PART,   /* the top belongs to core type `index`: zero if nothing ran there */
  OP_WEIGHT, /* the same, times that type's share of the time */
  OP_ADD,
  OP_SUBTRACT,
  OP_MULTIPLY,
  OP_DIVIDE
};

struct step {
  enum operation operation;
  unsigned index;
  double number;
};

/* What it means to add up a formula's values. */
enum shape {
  SHAPE_CONSTANT,
  SHAPE_COUNT, /* adds up over core types and over intervals */
  SHAPE_TIME,  /* over intervals only */
  SHAPE_RATE,  /* over core types only */
  SHAPE_OTHER  /* a ratio, say: over neither */
};

struct program {
  struct step *steps;
  size_t length;
  bool fractional; /* if not, it is worked out in integers */
  bool additive;   /* the values of two intervals add up to that of both */
};

struct outcome {
  int64_t whole; /* rounded, if the program is fractional */
  double real;
  bool floored;      /* a difference was below zero */
  const char *fault; /* why there is no value, or NULL */
};

/* These look at the steps from `first` on, which must leave one value. */
enum shape program_shape(const struct program *program, size_t first);
bool program_is_fractional(const struct program *program, size_t first);

/* `weights` holds each core type's share of the time. */
struct outcome program_run(const struct program *program, const int64_t *counts,
                           const double *weights);

#endif
