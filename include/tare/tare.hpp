// tare for C++11: sets that close themselves, and regions that end with their scope.
//
//   tare::Set set("cycles,instructions");
//   set.start();
//   {
//     TARE_SCOPED_REGION("solve");
//     solve();
//   }
//   tare::Counts counts = set.stop();
//
// A set's failures throw tare::Error, so without exceptions only the regions are here.
#ifndef TARE_TARE_HPP
#define TARE_TARE_HPP

#include <cerrno>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

#include "region.h"
#include "tare.h"

namespace tare {
namespace internal {

inline void warn_once(const std::string &message) {
  static std::mutex mutex;
  static auto *const said = new std::set<std::string>;  // a static object's destructor may warn
  const std::lock_guard<std::mutex> lock(mutex);
  if (said->insert(message).second) tare_warn(message.c_str());
}

}  // namespace internal

#ifdef __cpp_exceptions

// what() is tare_last_error(), and code() the errno.
class Error : public std::runtime_error {
 public:
  explicit Error(int result) : std::runtime_error(tare_last_error()), number_(-result) {}
  Error(int result, const char *message) : std::runtime_error(message), number_(-result) {}
  std::error_code code() const noexcept { return {number_, std::generic_category()}; }

 private:
  int number_;
};

// One value. If it was not counted it equals TARE_MISSING, and any other use as a number throws.
class Count {
 public:
  explicit Count(int64_t value) noexcept : value_(value) {}
  bool counted() const noexcept { return value_ != TARE_MISSING; }

  operator int64_t() const {
    if (counted()) return value_;
    throw Error(-ENODATA,
                "a value that was not counted was used as a number. Ask counted() first; "
                "Set::details() has the cause.");
  }

  template <typename Number>
  Count &operator=(Number number) {
    value_ = static_cast<int64_t>(number);
    return *this;
  }
  template <typename Number>
  Count &operator+=(Number number) {
    return *this = *this + number;
  }
  template <typename Number>
  Count &operator-=(Number number) {
    return *this = *this - number;
  }
  template <typename Number>
  Count &operator*=(Number number) {
    return *this = *this * number;
  }
  template <typename Number>
  Count &operator/=(Number number) {
    return *this = *this / number;
  }

 private:
  template <typename Number>
  using IfWhole = typename std::enable_if<std::is_integral<Number>::value, bool>::type;

  template <typename Number>
  friend IfWhole<Number> operator==(Count count, Number number) noexcept {
    return count.value_ == static_cast<int64_t>(number);
  }
  template <typename Number>
  friend IfWhole<Number> operator==(Number number, Count count) noexcept {
    return count == number;
  }
  template <typename Number>
  friend IfWhole<Number> operator!=(Count count, Number number) noexcept {
    return !(count == number);
  }
  template <typename Number>
  friend IfWhole<Number> operator!=(Number number, Count count) noexcept {
    return !(count == number);
  }

  int64_t value_;
};

// A set's values. [] and at() give a Count; as a plain vector it holds TARE_MISSING.
class Counts : public std::vector<int64_t> {
 public:
  using std::vector<int64_t>::vector;
  using std::vector<int64_t>::operator=;
  Count &operator[](size_t index) { return as_count(data()[index]); }
  const Count &operator[](size_t index) const { return as_count(data()[index]); }
  Count &at(size_t index) { return as_count(std::vector<int64_t>::at(index)); }
  const Count &at(size_t index) const { return as_count(std::vector<int64_t>::at(index)); }

 private:
  // The element itself, as with a copy `best[0] = now[0]` would compile and do nothing.
  static_assert(sizeof(Count) == sizeof(int64_t), "a Count is its one member");
  static Count &as_count(int64_t &value) { return reinterpret_cast<Count &>(value); }
  static const Count &as_count(const int64_t &value) {
    return reinterpret_cast<const Count &>(value);
  }
};

// Calls that take a pointer fill size() values, allocate nothing, and return the bits of
// tare_result. The first Counts with a missing value also names its cause on standard error, unless
// the set has TARE_ALLOW_MISSING. details() says which values are estimates.
class Set {
 public:
  // Holds nothing, like a set that was moved from.
  Set() noexcept = default;

  // `flags` are the bits of tare_flag.
  explicit Set(const std::string &events, uint64_t flags = 0) : Set(events, with_flags(flags)) {}

  // The options' size is filled in here.
  Set(const std::string &events, tare_options options) : Set() {
    options.size = sizeof options;
    check(tare_open(&set_, events.c_str(), &options));
    warns_ = !(options.flags & TARE_ALLOW_MISSING);
    if (options.flags & TARE_NET) check(tare_measure_overhead(set_, start_and_stop, this));
  }

  Set(const Set &) = delete;
  Set &operator=(const Set &) = delete;
  Set(Set &&other) noexcept : set_(other.release()), warns_(other.warns_) {}
  Set &operator=(Set &&other) noexcept {
    Set taken(std::move(other));
    std::swap(set_, taken.set_);
    warns_ = taken.warns_;
    return *this;
  }
  ~Set() { tare_close(set_); }

  // These are always inline, so that each adds about the same to a count.
  __attribute__((always_inline)) void start() { check(tare_start(set_)); }
  __attribute__((always_inline)) void resume() { check(tare_resume(set_)); }
  __attribute__((always_inline)) void reset() { check(tare_reset(set_)); }
  __attribute__((always_inline)) int read(int64_t *values) {
    return check(tare_read(set_, values));
  }
  __attribute__((always_inline)) int accumulate(int64_t *totals) {
    return check(tare_accumulate(set_, totals));
  }
  __attribute__((always_inline)) int stop(int64_t *values) {
    return check(tare_stop(set_, values));
  }

  // These allocate after they have taken the counts, so only later counts include that.
  Counts read() {
    int64_t values[TARE_MAX_EVENTS];
    if (read(values) & TARE_SOME_NOT_COUNTED && warns_) name_missing(values);
    return Counts(values, values + size());
  }
  __attribute__((always_inline)) Counts stop() {
    stop(nullptr);
    return read();
  }

  // The strings in the details last as long as the set.
  std::vector<tare_detail> details() const {
    std::vector<tare_detail> all(size());
    check(tare_details(set_, all.data(), sizeof(tare_detail)));
    return all;
  }

  size_t size() const { return set_ ? static_cast<size_t>(check(tare_event_count(set_))) : 0; }
  explicit operator bool() const noexcept { return set_ != nullptr; }

  // For the C calls.
  tare_set *get() const noexcept { return set_; }
  tare_set *release() noexcept {
    tare_set *set = set_;
    set_ = nullptr;
    return set;
  }

 private:
  [[noreturn]] __attribute__((noinline, cold)) static void fail(int result) { throw Error(result); }

  __attribute__((always_inline)) static int check(int result) {
    if (__builtin_expect(result < 0, 0)) fail(result);
    return result;
  }

  // So that TARE_NET takes out this class's work too, however it is compiled.
  static int start_and_stop(void *self) {
    Set &set = *static_cast<Set *>(self);
    int64_t values[TARE_MAX_EVENTS];
    try {
      set.start();
      set.stop(values);
    } catch (const Error &error) {
      return -error.code().value();
    }
    return 0;
  }

  __attribute__((noinline, cold)) void name_missing(const int64_t *values) {
    for (const tare_detail &detail : details()) {
      if (*values++ != TARE_MISSING) continue;
      internal::warn_once(std::string("\"") + detail.name + "\" was not counted, and is given as " +
                          "TARE_MISSING: " + (*detail.cause ? detail.cause : "it had no counter") +
                          ".");
      warns_ = false;
    }
  }

  static tare_options with_flags(uint64_t flags) {
    tare_options options = {};
    options.flags = flags;
    return options;
  }

  tare_set *set_ = nullptr;
  bool warns_ = false;
};

#endif

// The two forms have different symbols, so one program may have files with and without regions.
#ifdef TARE_NO_REGIONS
inline namespace regions_off {
#else
inline namespace regions_on {
#endif

// A name that was looked up once. It may be copied, and used by any thread.
class Region {
 public:
  explicit Region(const char *name) noexcept : handle_(tare_region_handle(name)) {}
  explicit Region(const std::string &name) noexcept : Region(name.c_str()) {}

  int begin() const noexcept { return tare_region_enter(handle_); }
  int end() const noexcept { return tare_region_leave(handle_); }
  const tare_region *get() const noexcept { return handle_; }

 private:
  const tare_region *handle_;
};

// Ends its region however the scope is left.
class ScopedRegion {
 public:
  template <size_t size>
  explicit ScopedRegion(const char (&literal)[size]) noexcept : literal_(literal) {
    tare_region_begin(literal_);
  }
  // A Region, or a name that may change before the end, and so is made one.
  template <typename Name,
            typename = typename std::enable_if<std::is_constructible<Region, Name>::value>::type>
  explicit ScopedRegion(Name &&name) noexcept : handle_(Region(name).get()) {
    tare_region_enter(handle_);
  }
  ScopedRegion(const ScopedRegion &) = delete;
  ScopedRegion &operator=(const ScopedRegion &) = delete;
  ~ScopedRegion() { literal_ ? tare_region_end(literal_) : tare_region_leave(handle_); }

 private:
  const char *literal_ = nullptr;
  const tare_region *handle_ = nullptr;
};

}  // namespace regions_off or regions_on
}  // namespace tare

// Marks the rest of the scope. The name is looked up once, so it must be a string literal.
#ifdef TARE_NO_REGIONS
#define TARE_SCOPED_REGION(name) static_cast<void>(sizeof("" name))
#else
#define TARE_SCOPED_REGION(name) TARE_SCOPED_REGION_AT(name, __COUNTER__)
#define TARE_SCOPED_REGION_AT(name, number) TARE_SCOPED_REGION_NUMBERED(name, number)
#define TARE_SCOPED_REGION_NUMBERED(name, number)                  \
  static const ::tare::Region tare_named_region_##number("" name); \
  const ::tare::ScopedRegion tare_scoped_region_##number(tare_named_region_##number)
#endif

#endif
