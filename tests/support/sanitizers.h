#ifndef TARE_TESTS_SANITIZERS_H
#define TARE_TESTS_SANITIZERS_H

namespace support {

// ThreadSanitizer runs a signal's handler only when the thread next calls the C library.
#if defined(__SANITIZE_THREAD__)
constexpr bool kSignalsAreHeldBack = true;
#elif defined(__has_feature)
constexpr bool kSignalsAreHeldBack = __has_feature(thread_sanitizer);
#else
constexpr bool kSignalsAreHeldBack = false;
#endif

#if defined(__SANITIZE_ADDRESS__)
constexpr bool kIsSanitized = true;
#elif defined(__has_feature)
constexpr bool kIsSanitized = kSignalsAreHeldBack || __has_feature(address_sanitizer);
#else
constexpr bool kIsSanitized = kSignalsAreHeldBack;
#endif

}  // namespace support

#endif
