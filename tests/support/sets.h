// A counter set that closes itself, and assertions about the library's results.
#ifndef TARE_TESTS_SETS_H
#define TARE_TESTS_SETS_H

#include <gmock/gmock.h>
#include <tare/tare.h>

#include <cstring>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#define ASSERT_OK(call) ASSERT_EQ(call, 0) << tare_last_error()
#define EXPECT_OK(call) EXPECT_EQ(call, 0) << tare_last_error()

namespace support {

using Values = std::vector<int64_t>;

inline tare_options with_flags(uint64_t flags) {
  tare_options options{};
  options.size = sizeof options;
  options.flags = flags;
  return options;
}

inline tare_options in_scope(tare_scope scope, int pid = 0, uint64_t flags = 0) {
  tare_options options = with_flags(flags);
  options.scope = scope;
  options.pid = pid;
  return options;
}

// "name,name,..."
inline std::string copies(const std::string &name, int count) {
  std::string list = name;
  for (int i = 1; i < count; i++) list += "," + name;
  return list;
}

class Set {
 public:
  Set(const std::string &events, const tare_options &options)
      : opened_(tare_open(&set_, events.c_str(), &options)) {}
  explicit Set(const std::string &events, uint64_t flags = 0) : Set(events, with_flags(flags)) {}
  Set(const Set &) = delete;
  Set &operator=(const Set &) = delete;
  ~Set() { EXPECT_OK(tare_close(set_)); }

  operator tare_set *() const { return set_; }
  int opened() const { return opened_; }
  int close() { return tare_close(std::exchange(set_, nullptr)); }

  // These two expect every value to be exact.
  Values read() const {
    Values values(size(), -1);
    EXPECT_OK(tare_read(set_, values.data()));
    return values;
  }
  Values stop() const {
    Values values(size(), -1);
    EXPECT_OK(tare_stop(set_, values.data()));
    return values;
  }

  std::vector<tare_detail> details() const {
    tare_detail blank{};
    blank.name = blank.unit = blank.cause = blank.path_reason = "(not filled in)";
    std::vector<tare_detail> details(size(), blank);
    EXPECT_GE(tare_details(set_, details.data(), sizeof blank), 0) << tare_last_error();
    return details;
  }
  tare_detail detail(size_t index = 0) const { return details().at(index); }

 private:
  size_t size() const { return set_ != nullptr ? tare_event_count(set_) : 1; }

  tare_set *set_ = nullptr;
  int opened_;
};

using Words = std::initializer_list<const char *>;

inline testing::AssertionResult mentions(const char *text, Words words) {
  for (const char *word : words)
    if (strstr(text, word) == nullptr)
      return testing::AssertionFailure() << '"' << word << "\" is missing from: " << text;
  return testing::AssertionSuccess();
}

// Whether a call returned -error and left a message with all these words.
inline testing::AssertionResult fails_with(int result, int error, Words words) {
  if (result != -error)
    return testing::AssertionFailure()
           << "the result is " << result << ", not " << -error << ": " << tare_last_error();
  return mentions(tare_last_error(), words);
}

inline testing::Matcher<int64_t> Between(int64_t least, int64_t most) {
  return testing::AllOf(testing::Ge(least), testing::Le(most));
}

// The flags that change how a set is read and must not change what it counts.
inline auto ways_to_read() {
  return testing::Values<uint64_t>(0, TARE_FENCED, TARE_NO_PARKING, TARE_SYSCALL_READS);
}

inline std::string name_of_way(const testing::TestParamInfo<uint64_t> &way) {
  switch (way.param) {
    case TARE_FENCED:
      return "Fenced";
    case TARE_NO_PARKING:
      return "NoParking";
    case TARE_SYSCALL_READS:
      return "SyscallReads";
    default:
      return "Default";
  }
}

}  // namespace support

#endif
