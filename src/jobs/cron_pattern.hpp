#pragma once

// A cron expression as a set of times on a wall clock, with no thought of zones.

#include <cctz/civil_time.h>

#include <bitset>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include <pawl/result.hpp>

namespace pawl::detail {

struct CronPattern {
  using Values = std::bitset<60>;

  // L, L-3, LW and 15W.
  struct DayOfMonth {
    int day = 0;  // Below 1, it counts back from the last day, which is 0.
    bool nearest_weekday = false;
  };
  // 6#3 and 6L.
  struct DayOfWeek {
    int weekday = 0;
    int nth = 0;  // 0 is the last.
  };

  Values seconds{};
  Values minutes{};
  Values hours{};
  Values days{};
  Values months{};
  Values weekdays{};  // Sunday is 0.
  std::vector<DayOfMonth> special_days{};
  std::vector<DayOfWeek> special_weekdays{};
  bool either_day = false;         // One of the two day fields is enough.
  std::set<cctz::year_t> years{};  // Empty for all.

  // The first matching time that is not before `from`.
  [[nodiscard]] std::optional<cctz::civil_second> first_from(cctz::civil_second from) const;
};

// Refuses a pattern that matches no time at all.
[[nodiscard]] Result<CronPattern> parse_cron_pattern(std::string_view text);

}  // namespace pawl::detail
