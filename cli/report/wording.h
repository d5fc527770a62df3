// Numbers and names as the tables show them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "report/profile.h"

namespace tare::cli::report {

constexpr size_t page_width = 80;

// "1 call", "2,000 calls".
std::string quantity(uint64_t count, std::string_view singular, std::string_view plural = "");

// Exact below ten million, and then "12.35M".
std::string short_count(double count);
std::string short_time(double ns);
// A count of the event, in its unit: "1.235 ms".
std::string short_value(double count, const Event &event);

// Its name, and its unit unless the values show that.
std::string title_of(const Event &event);

// Writes values with the marks of their status, and remembers which marks need explaining.
class Marks {
 public:
  std::string net(const Amount &amount, const Event &event);
  std::string raw(const Amount &amount, const Event &event);
  std::string mark(const std::string &text, Status status, bool within_noise = false);
  std::string missing() { return mark("", Status::not_counted); }

  std::string legend() const;

 private:
  bool used_[4] = {};  // by Status
  bool used_noise_ = false;
};

// Safe for a terminal, and cut in the middle if it is wider than `width`.
std::string fitted(std::string_view text, size_t width);
// The same in quotes, for use in a sentence.
std::string in_quotes(std::string_view name);

// Safe for a terminal and wrapped, words that are too long included.
std::string paragraph(std::string_view text, std::string_view bullet = "");

// In UTC.
std::string date_and_time(int64_t ns);

// "rank 2", "pid 4711", "rank 2 tid 4712".
std::string member_name(const Profile &profile, size_t member);

}  // namespace tare::cli::report
