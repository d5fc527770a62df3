/* What the library would otherwise load libm for. It is all inline, so that the drop-in can use it
 * too, and whoever links libpapi.a needs no -lm. */
#ifndef TARE_SUPPORT_ARITHMETIC_H
#define TARE_SUPPORT_ARITHMETIC_H

#include <float.h>
#include <stdint.h>

/* As llround(): halves go away from zero. NaN and what does not fit give INT64_MIN, which is
 * TARE_MISSING. */
static inline int64_t nearest_whole(double x) {
  if (!(__builtin_fabs(x) < 0x1p63)) return INT64_MIN;
  int64_t whole = (int64_t)x;
  double rest = x - (double)whole; /* exact, which x + 0.5 is not */
  return whole + (rest >= 0.5) - (rest <= -0.5);
}

static inline double rounded_up(double x) {
  if (!(__builtin_fabs(x) < 0x1p52)) return x;
  double whole = (double)(int64_t)x;
  return whole < x ? whole + 1 : whole;
}

/* As fmax() and fmin(): a NaN gives way to the other number. */
static inline double larger(double a, double b) {
  return a > b || __builtin_isnan(b) ? a : b;
}

static inline double smaller(double a, double b) {
  return a < b || __builtin_isnan(b) ? a : b;
}

/* Of a number that is not negative. Newton's steps fall towards the root from above. */
static inline double square_root(double x) {
  if (!(x > 0 && x <= DBL_MAX)) return x;
  for (double root = larger(x, 1);;) {
    double next = root / 2 + x / root / 2;
    if (next >= root) return root;
    root = next;
  }
}

/* exp(-x), to ten digits. The series converges fast near 0, and squaring undoes each halving. */
static inline double decay(double x) {
  if (__builtin_fabs(x) > 700) return x > 0 ? 0 : __builtin_inf();
  int halvings = 0;
  for (; __builtin_fabs(x) > 0.125; halvings++) x /= 2;
  double result = 1;
  for (int term = 10; term > 0; term--) result = 1 - result * x / term;
  while (halvings-- > 0) result *= result;
  return result;
}

#endif
