#include "events/program.h"

#include <math.h>

#include "support/arithmetic.h"

#define INT64_LIMIT 0x1p63

static enum shape combine(enum shape left, enum operation operation, enum shape right) {
  if (operation == OP_ADD || operation == OP_SUBTRACT) return left == right ? left : SHAPE_OTHER;
  if (right == SHAPE_CONSTANT) return left;
  if (operation == OP_MULTIPLY) return left == SHAPE_CONSTANT ? right : SHAPE_OTHER;
  return left == SHAPE_COUNT && right == SHAPE_TIME ? SHAPE_RATE : SHAPE_OTHER;
}

enum shape program_shape(const struct program *program, size_t first) {
  uint8_t stack[MAX_STEPS + 2] = {SHAPE_OTHER}, *top = stack;
  for (size_t i = first; i < program->length; i++) {
    const struct step *step = &program->steps[i];
    if (step->operation == OP_COUNT) *++top = SHAPE_COUNT;
    if (step->operation == OP_ELAPSED) *++top = SHAPE_TIME;
    if (step->operation == OP_NUMBER) *++top = SHAPE_CONSTANT;
    if (step->operation == OP_WEIGHT) *top = SHAPE_OTHER;
    if (step->operation == OP_PART && *top == SHAPE_CONSTANT) *top = SHAPE_COUNT;
    if (step->operation >= OP_ADD && top > stack) {
      top--;
      *top = (uint8_t)combine(top[0], step->operation, top[1]);
    }
  }
  return *top;
}

bool program_is_fractional(const struct program *program, size_t first) {
  for (size_t i = first; i < program->length; i++) {
    const struct step *step = &program->steps[i];
    if (step->operation == OP_DIVIDE || step->operation == OP_WEIGHT ||
        fabs(step->number) >= INT64_LIMIT || step->number != (double)(int64_t)step->number)
      return true;
  }
  return false;
}

/* Both kinds of number are kept up, and the program's kind picks one at the end. */
struct number {
  int64_t whole;
  double real;
  bool overflowed;
};

static struct number product(int64_t count, double factor) {
  struct number number = {.real = (double)count * factor};
  number.overflowed =
      fabs(factor) >= INT64_LIMIT || __builtin_mul_overflow(count, (int64_t)factor, &number.whole);
  return number;
}

static void apply(struct number *left, enum operation operation, struct number right) {
  left->overflowed |= right.overflowed;
  if (operation == OP_ADD) {
    left->real += right.real;
    left->overflowed |= __builtin_add_overflow(left->whole, right.whole, &left->whole);
  } else if (operation == OP_SUBTRACT) {
    left->real -= right.real;
    left->overflowed |= __builtin_sub_overflow(left->whole, right.whole, &left->whole);
  } else if (operation == OP_MULTIPLY) {
    left->real *= right.real;
    left->overflowed |= __builtin_mul_overflow(left->whole, right.whole, &left->whole);
  } else {
    left->real = right.real == 0 ? NAN : left->real / right.real;
  }
}

static struct outcome conclude(bool fractional, struct number number, bool floored) {
  struct outcome outcome = {number.whole, fractional ? number.real : (double)number.whole, floored,
                            NULL};
  if (isnan(outcome.real))
    outcome.fault = "its formula divides by zero: the divisor did not occur in this time";
  else if (fractional ? fabs(number.real) >= INT64_LIMIT : number.overflowed)
    outcome.fault = "its formula gives a number too large for 64 bits";
  else if (fractional)
    outcome.whole = nearest_whole(number.real);
  return outcome;
}

struct outcome program_run(const struct program *program, const int64_t *counts,
                           const double *weights) {
  if (program->length == 1 && program->steps->number == 1)
    return (struct outcome){counts[0], (double)counts[0], false, NULL};
  struct number stack[program->length / 2 + 2], *top = stack;
  bool floored = false;
  *top = product(0, 0);
  for (const struct step *step = program->steps; step < program->steps + program->length; step++) {
    if (step->operation == OP_COUNT || step->operation == OP_ELAPSED) {
      *++top = product(counts[step->index], step->number);
    } else if (step->operation == OP_NUMBER) {
      *++top = product(1, step->number);
    } else if (step->operation == OP_FLOOR) {
      if (top->whole >= 0 || top->overflowed) continue;
      *top = product(0, 0);
      floored = true;
    } else if (step->operation == OP_PART || step->operation == OP_WEIGHT) {
      if (weights[step->index] == 0) *top = product(0, 0);
      if (step->operation == OP_WEIGHT) top->real *= weights[step->index];
    } else if (top > stack) {
      top--;
      apply(top, step->operation, top[1]);
    }
  }
  return conclude(program->fractional, *top, floored);
}
