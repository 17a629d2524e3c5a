#include "codec/times.hpp"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include "codec/numbers.hpp"
#include "codec/spelled_time.hpp"
#include "core/check.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t million = 1'000'000;
constexpr std::int64_t first_microsecond = -62'135'596'800 * million;    // Of the year 1.
constexpr std::int64_t end_of_microseconds = 253'402'300'800 * million;  // Of the year 9999.

Failure out_of_range() { return reject("the time is not between the years 1 and 9999"); }

std::optional<std::string> power_to_microseconds(std::string_view format) {
  if (format == "unix") return "e6";
  if (format == "unix_ms") return "e3";
  if (format == "unix_us") return "e0";
  if (format == "unix_ns") return "e-3";
  return std::nullopt;
}

// Python's spellings of a fraction and an offset, in cctz's words.
std::string cctz_pattern(std::string pattern) {
  if (const std::size_t at = pattern.find("%f"); at != std::string::npos) pattern.replace(at, 2, "%E*f");
  if (const std::size_t at = pattern.find("%z"); at != std::string::npos) pattern.replace(at, 2, "%Ez");
  return pattern;
}

}  // namespace

struct TimeReader::Zone {
  cctz::time_zone rules;
};

struct TimeReader::Reading : SpelledTime {};

bool TimeReader::zone_exists(const std::string& zone) {
  cctz::time_zone rules;
  // cctz would also open any path.
  const bool is_path = zone.starts_with('/') || zone.starts_with("file:") || zone.contains("..");
  return !is_path && zone != "localtime" && cctz::load_time_zone(zone, &rules);
}

TimeReader::TimeReader(const std::string& format, const std::string& zone) : format_{cctz_pattern(format)} {
  if (zone.empty()) return;
  Zone loaded;
  PAWL_CHECK(cctz::load_time_zone(zone, &loaded.rules));
  zone_ = std::make_shared<const Zone>(loaded);
}

Result<TimeReader::Reading> TimeReader::read(std::string_view text) const {
  if (format_.empty()) return Reading{PAWL_TRY(read_spelled_time(text))};
  if (const std::optional<std::string> power = power_to_microseconds(format_)) {
    const Result<std::int64_t> count = to_integer(to_decimal(text, {}).value_or("") + *power, {});
    if (!count) return reject(fmt::format("not a {} time in whole microseconds", format_));
    return Reading{{.microseconds = *count, .offset = 0}};
  }
  cctz::time_point<cctz::seconds> seconds;
  cctz::detail::femtoseconds rest{};
  if (text.contains('\0') || !cctz::detail::parse(format_, std::string{text}, cctz::utc_time_zone(), &seconds, &rest)) {
    return reject("the text does not match the field's `format`");
  }
  const auto fraction = std::chrono::duration_cast<Duration>(rest);
  if (fraction != rest) return finer_than_microseconds();
  const std::int64_t whole = seconds.time_since_epoch().count();
  if (whole < first_microsecond / million || whole >= end_of_microseconds / million) return out_of_range();
  const bool absolute = format_.contains("%Ez") || format_.contains("%s");
  return Reading{{.microseconds = (whole * million) + fraction.count(),
                  .offset = absolute ? std::optional<std::int64_t>{0} : std::nullopt}};
}

Result<std::int64_t> TimeReader::timestamp(std::string_view text) const {
  const Reading reading = PAWL_TRY(read(text));
  std::int64_t offset = reading.offset.value_or(0);
  if (!reading.offset && zone_) {
    const std::int64_t local = std::chrono::floor<std::chrono::seconds>(Duration{reading.microseconds}).count();
    const cctz::time_zone::civil_lookup found = zone_->rules.lookup(cctz::civil_second{} + local);
    if (found.kind != cctz::time_zone::civil_lookup::UNIQUE) {
      return reject(fmt::format("the clocks of {} {} this time; it needs an offset, such as +01:00",
                                zone_->rules.name(),
                                found.kind == cctz::time_zone::civil_lookup::SKIPPED ? "skip" : "repeat"));
    }
    offset = local - found.pre.time_since_epoch().count();
  }
  const std::int64_t instant = reading.microseconds - (offset * million);
  if (instant < first_microsecond || instant >= end_of_microseconds) return out_of_range();
  return instant;
}

Result<std::int64_t> TimeReader::date(std::string_view text) const {
  const std::int64_t local = PAWL_TRY(read(text)).microseconds;
  if (local < first_microsecond || local >= end_of_microseconds) return out_of_range();
  if (local % microseconds_per_day != 0) return reject("a date has no time of day; use the type timestamp");
  return local / microseconds_per_day;
}

std::optional<Instant> time_spelled(std::string_view text) {
  static const TimeReader reader{"", ""};
  const Result<std::int64_t> time = reader.timestamp(text);
  return time ? std::optional{instant_of(*time)} : std::nullopt;
}

}  // namespace pawl::detail
