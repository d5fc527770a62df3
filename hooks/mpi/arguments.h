/* Lists of up to 13 arguments, for the macros that make the wrappers. */
#ifndef TARE_HOOKS_MPI_ARGUMENTS_H
#define TARE_HOOKS_MPI_ARGUMENTS_H

/* BY_LENGTH(prefix, a, b) is `prefix2`. */
#define BY_LENGTH(prefix, ...) \
  WITH_LENGTH(prefix, __VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, )
#define WITH_LENGTH(prefix, a, b, c, d, e, f, g, h, i, j, k, l, m, length, ...) prefix##length

/* EACH(F, a, b) is `F(1, a), F(0, b)`: the number is the distance from the end. */
#define EACH(F, ...) BY_LENGTH(EACH_OF_, __VA_ARGS__)(F, __VA_ARGS__)
#define EACH_OF_1(F, name) F(0, name)
#define EACH_OF_2(F, name, ...) F(1, name), EACH_OF_1(F, __VA_ARGS__)
#define EACH_OF_3(F, name, ...) F(2, name), EACH_OF_2(F, __VA_ARGS__)
#define EACH_OF_4(F, name, ...) F(3, name), EACH_OF_3(F, __VA_ARGS__)
#define EACH_OF_5(F, name, ...) F(4, name), EACH_OF_4(F, __VA_ARGS__)
#define EACH_OF_6(F, name, ...) F(5, name), EACH_OF_5(F, __VA_ARGS__)
#define EACH_OF_7(F, name, ...) F(6, name), EACH_OF_6(F, __VA_ARGS__)
#define EACH_OF_8(F, name, ...) F(7, name), EACH_OF_7(F, __VA_ARGS__)
#define EACH_OF_9(F, name, ...) F(8, name), EACH_OF_8(F, __VA_ARGS__)
#define EACH_OF_10(F, name, ...) F(9, name), EACH_OF_9(F, __VA_ARGS__)
#define EACH_OF_11(F, name, ...) F(10, name), EACH_OF_10(F, __VA_ARGS__)
#define EACH_OF_12(F, name, ...) F(11, name), EACH_OF_11(F, __VA_ARGS__)
#define EACH_OF_13(F, name, ...) F(12, name), EACH_OF_12(F, __VA_ARGS__)

#define PARAMETER(distance, name) __attribute__((unused)) word name
#define PARAMETERS(...) EACH(PARAMETER, __VA_ARGS__)

/* The same arguments, as the elements of an array `arguments` whose last index is LAST. */
#define LENGTH(...) BY_LENGTH(, __VA_ARGS__)
#define ELEMENT(distance, name) arguments[LAST - (distance)]
#define ELEMENTS(...) EACH(ELEMENT, __VA_ARGS__)

#endif
