#include "jobs/cron_pattern.hpp"

#include <algorithm>

namespace pawl::detail {
namespace {

constexpr int sunday = 0;
constexpr int saturday = 6;
constexpr int years_until_dates_repeat = 400;

int weekday_of(cctz::civil_day day) { return (static_cast<int>(cctz::get_weekday(day)) + 1) % 7; }

int length_of(cctz::civil_month month) { return (cctz::civil_day{month + 1} - 1).day(); }

// The day of the month that `special` means, or 0 if this month has none. A weekday is never taken from another month.
int day_in(cctz::civil_month month, CronPattern::DayOfMonth special) {
  const int length = length_of(month);
  const int day = special.day > 0 ? special.day : length + special.day;
  if (day < 1 || day > length) return 0;
  if (!special.nearest_weekday) return day;
  const int weekday = weekday_of(cctz::civil_day{month} + (day - 1));
  if (weekday == saturday) return day == 1 ? day + 2 : day - 1;
  if (weekday == sunday) return day == length ? day - 2 : day + 1;
  return day;
}

bool matches(const CronPattern& pattern, cctz::civil_day date) {
  const cctz::civil_month month{date};
  const int day = date.day();
  const int weekday = weekday_of(date);
  const auto is_day = [&](CronPattern::DayOfMonth special) { return day_in(month, special) == day; };
  const auto is_weekday = [&](CronPattern::DayOfWeek special) {
    return special.weekday == weekday && (special.nth == 0 ? day + 7 > length_of(month) : (day + 6) / 7 == special.nth);
  };
  const bool by_month = pattern.days[day] || std::ranges::any_of(pattern.special_days, is_day);
  const bool by_week = pattern.weekdays[weekday] || std::ranges::any_of(pattern.special_weekdays, is_weekday);
  return pattern.either_day ? by_month || by_week : by_month && by_week;
}

// How far it is from `value` to the next of `values`, or else to `end`.
int distance(const CronPattern::Values& values, int value, int end) {
  int next = value;
  while (next < end && !values[next]) ++next;
  return next - value;
}

}  // namespace

std::optional<cctz::civil_second> CronPattern::first_from(cctz::civil_second from) const {
  const cctz::year_t last_year = years.empty() ? from.year() + years_until_dates_repeat : *years.rbegin();
  for (cctz::civil_second time = from; time.year() <= last_year;) {
    if (!years.empty() && !years.contains(time.year())) {
      time = cctz::civil_year{*years.upper_bound(time.year())};
    } else if (!months[time.month()]) {
      time = cctz::civil_month{time} + 1;
    } else if (!matches(*this, cctz::civil_day{time})) {
      time = cctz::civil_day{time} + 1;
    } else if (!hours[time.hour()]) {
      time = cctz::civil_hour{time} + distance(hours, time.hour(), 24);
    } else if (!minutes[time.minute()]) {
      time = cctz::civil_minute{time} + distance(minutes, time.minute(), 60);
    } else if (!seconds[time.second()]) {
      time += distance(seconds, time.second(), 60);
    } else {
      return time;
    }
  }
  return std::nullopt;
}

}  // namespace pawl::detail
