/* What the hot paths ask of the compiler. */
#ifndef TARE_SUPPORT_HINTS_H
#define TARE_SUPPORT_HINTS_H

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
/* Part of its caller, so that constant arguments choose among its branches. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))
/* Kept out of its caller, which then needs no stack frame for it. */
#define NEVER_INLINE static __attribute__((noinline))

#endif
