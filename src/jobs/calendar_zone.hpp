#pragma once

// What cron expressions and cycles agree on about time zones.

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <chrono>
#include <string>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

#include "codec/times.hpp"
#include "core/text.hpp"

namespace pawl::detail {

// Every slot lies in the years that a timestamp can hold.
inline constexpr Instant calendars_begin = std::chrono::sys_days{std::chrono::year{1} / 1 / 1};
inline constexpr Instant calendars_end = std::chrono::sys_days{std::chrono::year{10'000} / 1 / 1};

[[nodiscard]] inline Result<cctz::time_zone> load_zone(const std::string& name) {
  cctz::time_zone zone = cctz::utc_time_zone();
  if (name.empty() || (TimeReader::zone_exists(name) && cctz::load_time_zone(name, &zone))) return zone;
  return fatal(fmt::format("there is no time zone \"{}\"; write a name such as Europe/Berlin", printable(name)));
}

// When the clocks first show `wall` or a later time: the end of a gap, and the first pass through a fold.
[[nodiscard]] inline std::chrono::sys_seconds first_reached(cctz::civil_second wall, const cctz::time_zone& zone) {
  const cctz::time_zone::civil_lookup found = zone.lookup(wall);
  return found.kind == cctz::time_zone::civil_lookup::SKIPPED ? found.trans : found.pre;
}

}  // namespace pawl::detail
