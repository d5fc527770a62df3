// tare for C++11: sets that close themselves, and regions that end with their scope.
//
//   tare::Set set("cycles,instructions");
//   set.start();
//   {
//     TARE_SCOPED_REGION("solve");
//     solve();
//   }
//   std::vector<int64_t> values = set.stop();
//
// A set's failures throw tare::Error, so without exceptions only the regions are here.
#ifndef TARE_TARE_HPP
#define TARE_TARE_HPP

#include <stdexcept>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

#include "region.h"
#include "tare.h"

namespace tare {

#ifdef __cpp_exceptions

// what() is tare_last_error(), and code() the errno.
class Error : public std::runtime_error {
 public:
  explicit Error(int result) : std::runtime_error(tare_last_error()), number_(-result) {}
  std::error_code code() const noexcept { return {number_, std::generic_category()}; }

 private:
  int number_;
};

// Calls that take a pointer fill size() values, allocate nothing, and return the bits of
// tare_result. In a vector, a value that was not counted is TARE_MISSING; details() says why, and
// which values are estimates.
class Set {
 public:
  // Holds nothing, like a set that was moved from.
  Set() noexcept = default;

  // `flags` are the bits of tare_flag.
  explicit Set(const std::string &events, uint64_t flags = 0) : Set(events, with_flags(flags)) {}

  // The options' size is filled in here.
  Set(const std::string &events, tare_options options) {
    options.size = sizeof options;
    check(tare_open(&set_, events.c_str(), &options));
  }

  Set(const Set &) = delete;
  Set &operator=(const Set &) = delete;
  Set(Set &&other) noexcept : set_(other.release()) {}
  Set &operator=(Set &&other) noexcept {
    Set taken(std::move(other));
    std::swap(set_, taken.set_);
    return *this;
  }
  ~Set() { tare_close(set_); }

  void start() { check(tare_start(set_)); }
  void reset() { check(tare_reset(set_)); }
  __attribute__((always_inline)) int read(int64_t *values) {
    return check(tare_read(set_, values));
  }
  int accumulate(int64_t *totals) { return check(tare_accumulate(set_, totals)); }
  int stop(int64_t *values) { return check(tare_stop(set_, values)); }

  // These allocate after they have taken the counts, which therefore do not include that.
  std::vector<int64_t> read() {
    int64_t values[TARE_MAX_EVENTS];
    read(values);
    return {values, values + size()};
  }
  std::vector<int64_t> stop() {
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

  static tare_options with_flags(uint64_t flags) {
    tare_options options = {};
    options.flags = flags;
    return options;
  }

  tare_set *set_ = nullptr;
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
