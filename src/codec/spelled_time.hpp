#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include <pawl/result.hpp>

namespace pawl::detail {

inline constexpr std::array<std::string_view, 12> month_names{"january",   "february", "march",    "april",
                                                              "may",       "june",     "july",     "august",
                                                              "september", "october",  "november", "december"};

struct SpelledTime {
  std::int64_t microseconds = 0;         // What the clock on the wall said, counted from 1970.
  std::optional<std::int64_t> offset{};  // Seconds east of UTC, if the text tells.
};

// Reads ISO 8601 and the other spellings that have just one reading: 2026/3/4, 4.3.2026, 25/12/2026,
// 4 Mar 2026, March 4, 2026; then perhaps a time, AM or PM, and an offset.
[[nodiscard]] Result<SpelledTime> read_spelled_time(std::string_view text);

[[nodiscard]] Failure finer_than_microseconds();

}  // namespace pawl::detail
