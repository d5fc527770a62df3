#include "sampling/fit.h"

#include <stdlib.h>

#include "support/arithmetic.h"

void fit_costs(struct tare_costs *costs) {
  /* Student's t at 97.5%, from one degree of freedom. */
  static const double t_values[TARE_MAX_FIT_POINTS - 2] = {12.706, 4.303, 3.182,
                                                           2.776,  2.571, 2.447};
  const struct tare_fit_point *points = costs->points;
  size_t count = (size_t)costs->point_count;
  if (count < 3 || count > TARE_MAX_FIT_POINTS) return;
  double mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0;
  for (size_t i = 0; i < count; i++) {
    mean_x += points[i].samples / (double)count;
    mean_y += points[i].elapsed_ns / (double)count;
  }
  for (size_t i = 0; i < count; i++) {
    double x = points[i].samples - mean_x, y = points[i].elapsed_ns - mean_y;
    xx += x * x, xy += x * y, yy += y * y;
  }
  costs->alpha = xx > 0 ? xy / xx : 0;
  costs->base_ns = mean_y - costs->alpha * mean_x;
  double residue = larger(yy - costs->alpha * xy, 0);
  double margin =
      xx > 0 ? t_values[count - 3] * square_root(residue / (double)(count - 2) / xx) : 0;
  costs->alpha_low = costs->alpha - margin;
  costs->alpha_high = costs->alpha + margin;
  costs->r_squared = yy > 0 ? 1 - residue / yy : 0;
}

static int by_value(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

double median_of(double *values, size_t count) {
  qsort(values, count, sizeof *values, by_value);
  return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : 0;
}
