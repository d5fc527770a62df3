// Regions' values and names as the tables show them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "report/region_profile.h"
#include "support/wording.h"

namespace tare::cli::report {

// With more ranks or threads than this, a table shows only how they spread.
constexpr size_t most_members_listed = 16;

// A count of the event, in its unit: "1.235 ms".
std::string short_value(double count, const Event &event);

// Its name, and its unit unless the values show that.
std::string title_of(const Event &event);

// Adds to a value the sign for its status, such as "?", and remembers which signs the legend must
// explain.
class StatusSigns {
 public:
  std::string net(const Amount &amount, const Event &event);
  std::string raw(const Amount &amount, const Event &event);
  std::string with_sign(const std::string &text, Status status, bool within_noise = false);
  std::string missing() { return with_sign("", Status::not_counted); }

  std::string legend() const;

 private:
  bool used_[4] = {};  // by Status
  bool used_noise_ = false;
};

// In UTC.
std::string date_and_time(int64_t ns);

// "rank 2", or "pid 4711" for a process without one.
std::string rank_name(const Process &process);
// "rank 2", "pid 4711", "rank 2 tid 4712".
std::string member_name(const RegionProfile &profile, size_t member);

}  // namespace tare::cli::report
