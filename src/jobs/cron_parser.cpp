#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <string>
#include <utility>

#include "codec/spelled_time.hpp"
#include "core/check.hpp"
#include "core/text.hpp"
#include "jobs/cron_field.hpp"
#include "jobs/cron_pattern.hpp"

namespace pawl::detail {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::array<std::string_view, 7> day_names{"sunday",   "monday", "tuesday", "wednesday",
                                                    "thursday", "friday", "saturday"};

constexpr CronField second_field{"second", 0, 59, 60};
constexpr CronField minute_field{"minute", 0, 59, 60};
constexpr CronField hour_field{"hour", 0, 23, 24};
constexpr CronField day_field{"day-of-month", 1, 31, 31, {}, ", L, L-1 to L-30, LW, or a day with W such as 15W"};
constexpr CronField month_field{"month", 1, 12, 12, month_names, " or JAN to DEC"};
constexpr CronField vixie_weekday_field{
    "day-of-week", 0, 7, 7, day_names, " (0 and 7 are Sunday), SUN to SAT, FRIL, or FRI#1 to FRI#5"};
constexpr CronField quartz_weekday_field{
    "day-of-week", 1, 7, 7, day_names, " (with 6 or 7 fields, 1 is Sunday), SUN to SAT, 6L, or 6#1 to 6#5"};
constexpr CronField year_field{"year", 1970, 2199, 0, {}, ", the earlier year first"};

Words split(std::string_view text, char separator) {
  Words parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

Result<std::string_view> spell_out(std::string_view nickname) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> nicknames{{{"@yearly", "0 0 1 1 *"},
                                                                                    {"@annually", "0 0 1 1 *"},
                                                                                    {"@monthly", "0 0 1 * *"},
                                                                                    {"@weekly", "0 0 * * 0"},
                                                                                    {"@daily", "0 0 * * *"},
                                                                                    {"@midnight", "0 0 * * *"},
                                                                                    {"@hourly", "0 * * * *"}}};
  for (const auto& [name, fields] : nicknames) {
    if (name == nickname) return fields;
  }
  return fatal(fmt::format("\"{}\" is none of @yearly, @annually, @monthly, @weekly, @daily, @midnight and @hourly",
                           printable(nickname, 60)));
}

Result<> add(CronPattern::Values& values, const CronField& field, std::string_view list) {
  for (const std::string_view item : split(list, ',')) {
    for (const int value : PAWL_TRY(field.values(item))) values.set(value);
  }
  return {};
}

Result<> add_day(CronPattern& pattern, std::string_view item) {
  const bool nearest_weekday = item.ends_with('w');
  if (!nearest_weekday && !item.starts_with('l') && !item.empty()) return add(pattern.days, day_field, item);
  const std::string_view base = item.substr(0, item.size() - (nearest_weekday ? 1 : 0));
  std::optional<int> day = base == "l" ? 0 : day_field.value(base);
  if (base.starts_with("l-")) {
    if (const std::optional<int> back = cron_number(base.substr(2), 0, 30)) day = -*back;
  }
  if (!day) return day_field.wrong(item);
  pattern.special_days.push_back({.day = *day, .nearest_weekday = nearest_weekday});
  return {};
}

Result<> add_weekday(CronPattern& pattern, const CronField& field, std::string_view item) {
  if (item == "l") item = "sat";  // The last day of the week.
  const std::size_t hash = item.find('#');
  if (!item.contains('#') && !item.ends_with('l')) {
    for (const int value : PAWL_TRY(field.values(item))) pattern.weekdays.set(value - field.least);
    return {};
  }
  const std::optional<int> weekday = field.value(item.substr(0, std::min(hash, item.size() - 1)));
  const std::optional<int> nth = item.contains('#') ? cron_number(item.substr(hash + 1), 1, 5) : 0;
  if (!weekday || !nth) return field.wrong(item);
  pattern.special_weekdays.push_back({.weekday = (*weekday - field.least) % 7, .nth = *nth});
  return {};
}

Result<> add_days(CronPattern& pattern, std::string_view days, std::string_view weekdays, bool quartz) {
  if (days == "?") days = "*";
  if (weekdays == "?") weekdays = "*";
  for (const std::string_view item : split(days, ',')) PAWL_TRY(add_day(pattern, item));
  for (const std::string_view item : split(weekdays, ',')) {
    PAWL_TRY(add_weekday(pattern, quartz ? quartz_weekday_field : vixie_weekday_field, item));
  }
  if (quartz && days != "*" && weekdays != "*") {
    return fatal("with 6 or 7 fields, only one of day-of-month and day-of-week may be given; write ? in the other");
  }
  // Vixie's cron looks only at the first character, so `*/2` narrows the other field instead of adding to it.
  pattern.either_day = !days.starts_with('*') && !weekdays.starts_with('*');
  return {};
}

}  // namespace

Result<CronPattern> parse_cron_pattern(std::string_view text) {
  std::string spelled = lower(trim(text));
  std::ranges::replace_if(spelled, is_space, ' ');
  Words fields = split(spelled.starts_with('@') ? PAWL_TRY(spell_out(spelled)) : std::string_view{spelled}, ' ');
  std::erase(fields, "");
  if (fields.size() < 5 || fields.size() > 7) {
    return fatal(
        fmt::format("it has {}, but needs 5 (minute, hour, day-of-month, month, day-of-week), or 6 with the second "
                    "first, or 7 with the year last",
                    counted(std::ssize(fields), "field")));
  }
  const bool quartz = fields.size() > 5;
  if (!quartz) fields.insert(fields.begin(), "0");

  CronPattern pattern;
  PAWL_TRY(add(pattern.seconds, second_field, fields[0]));
  PAWL_TRY(add(pattern.minutes, minute_field, fields[1]));
  PAWL_TRY(add(pattern.hours, hour_field, fields[2]));
  PAWL_TRY(add_days(pattern, fields[3], fields[5], quartz));
  PAWL_TRY(add(pattern.months, month_field, fields[4]));
  if (fields.size() == 7 && fields[6] != "*") {
    for (const std::string_view item : split(fields[6], ',')) {
      for (const int year : PAWL_TRY(year_field.values(item))) pattern.years.insert(year);
    }
  }
  if (!pattern.first_from(cctz::civil_year{year_field.least})) {
    return fatal("it can never fire, since none of its months has such a day; L is a month's last day");
  }
  return pattern;
}

}  // namespace pawl::detail
