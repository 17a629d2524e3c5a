#pragma once

// Durations, sizes and times as text.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <pawl/clock.hpp>

namespace pawl::detail {

inline constexpr Instant never = Instant::max();
inline constexpr std::int64_t microseconds_per_day = 86'400'000'000;

// "250ms", "1.5s", "1h30m", "30d", "0" or "forever".
[[nodiscard]] std::optional<Duration> parse_duration(std::string_view text);
// An ISO-8601 duration of fixed length, such as "PT5M" or "P1DT12H": no months or years.
[[nodiscard]] std::optional<Duration> parse_iso_duration(std::string_view text);

// "512", "64KiB", "16 MiB", "1GB".
[[nodiscard]] std::optional<std::size_t> parse_size(std::string_view text);
// In the largest unit that it reaches, with at most one decimal.
[[nodiscard]] std::string duration_text(Duration duration);
[[nodiscard]] std::string size_text(std::size_t bytes);

// "2026-03-04T09:30:00.000000Z": always this wide, so that it sorts.
void append_timestamp(std::string& out, std::int64_t microseconds);
void append_date(std::string& out, std::int64_t days);
[[nodiscard]] std::string timestamp_text(Instant instant);

[[nodiscard]] constexpr std::int64_t microseconds_of(Instant instant) { return instant.time_since_epoch().count(); }
[[nodiscard]] constexpr Instant instant_of(std::int64_t microseconds) { return Instant{Duration{microseconds}}; }
[[nodiscard]] constexpr double seconds_of(Duration duration) { return std::chrono::duration<double>{duration}.count(); }
// `from + duration`, which may be `forever`.
[[nodiscard]] constexpr Instant after(Instant from, Duration duration) {
  return duration >= never - from ? never : from + duration;
}

}  // namespace pawl::detail
