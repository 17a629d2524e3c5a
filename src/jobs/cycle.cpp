#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "codec/spelled_time.hpp"
#include "core/check.hpp"
#include "core/number_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "jobs/calendar.hpp"
#include "jobs/calendar_zone.hpp"

namespace pawl::detail {
namespace {

using std::chrono::seconds;

struct Period {
  std::int64_t months = 0;
  std::int64_t days = 0;
  Duration fixed{};

  [[nodiscard]] Duration mean() const { return std::chrono::months{months} + std::chrono::days{days} + fixed; }
};

// What slots are counted from. It keeps the time as written, which may be one that the clocks skip.
struct Anchor {
  Instant instant;
  cctz::civil_second wall;
};

Anchor anchor_at(Instant instant, const cctz::time_zone& zone) {
  return {instant, cctz::convert(std::chrono::floor<seconds>(instant), zone)};
}

class Cycle final : public Calendar {
 public:
  Cycle(std::int64_t count, std::optional<Anchor> start, Period period, cctz::time_zone zone)
      : count_{count}, start_{start}, period_{period}, zone_{zone} {}

  [[nodiscard]] std::optional<Instant> next(Instant instant, Instant origin) const override {
    const Anchor anchor = start_ ? *start_ : anchor_at(std::clamp(origin, calendars_begin, calendars_end), zone_);
    const std::int64_t first = start_ ? 0 : 1;
    instant = std::clamp(instant, calendars_begin - Duration{1}, calendars_end);
    // The mean period lands within a step or two of the answer.
    std::int64_t index = std::max(first, (instant - anchor.instant) / period_.mean());
    while (index > first && slot(anchor, index - 1) > instant) --index;
    while (slot(anchor, index) <= instant) ++index;
    const Instant found = slot(anchor, index);
    return index - first < count_ && found < calendars_end ? std::optional{found} : std::nullopt;
  }

 private:
  // Always from the anchor, so that a short month or a clock change leaves no trace in later slots.
  [[nodiscard]] Instant slot(const Anchor& anchor, std::int64_t index) const {
    if (index == 0 || (period_.months == 0 && period_.days == 0)) return anchor.instant + index * period_.fixed;
    const cctz::civil_month month = cctz::civil_month{anchor.wall} + (index * period_.months);
    const cctz::civil_day day =
        std::min(cctz::civil_day{month} + (anchor.wall.day() - 1), cctz::civil_day{month + 1} - 1);
    const cctz::civil_second midnight{day + (index * period_.days)};
    const cctz::civil_second wall = midnight + (anchor.wall - cctz::civil_second{cctz::civil_day{anchor.wall}});
    const Duration fraction = anchor.instant - std::chrono::floor<seconds>(anchor.instant);
    return first_reached(wall, zone_) + fraction + index * period_.fixed;
  }

  std::int64_t count_;
  std::optional<Anchor> start_;
  Period period_;
  cctz::time_zone zone_;
};

// Takes a whole number and its `unit` from the front of `text`, if they are there.
std::int64_t take(std::string_view& text, char unit) {
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view rest = text.substr(end - text.data());
  if (error != std::errc{} || !rest.starts_with(unit)) return 0;
  text = rest.substr(1);
  return number;
}

Result<Period> parse_period(std::string_view text) {
  const Failure unreadable =
      fatal(fmt::format("\"{}\" is not a period such as PT30S, PT10M, P1D, P2W or P1M", printable(text, 60)));
  const std::string spelled = lower(text);
  if (!spelled.starts_with('p') || spelled == "p") return unreadable;
  std::string_view rest = std::string_view{spelled}.substr(1);
  Period period;
  period.months = 12 * take(rest, 'y');
  period.months += take(rest, 'm');
  period.days = 7 * take(rest, 'w');
  period.days += take(rest, 'd');
  const std::optional<Duration> fixed = rest.empty() ? Duration{} : parse_iso_duration(fmt::format("p{}", rest));
  if (!fixed) return unreadable;
  period.fixed = *fixed;
  if (period.mean() < std::chrono::milliseconds{1}) return fatal("the period must be at least 1 ms, which is PT0.001S");
  if (period.mean() > std::chrono::years{1000}) return fatal("the period must be at most 1,000 years");
  return period;
}

Result<std::int64_t> parse_count(std::string_view digits) {
  if (digits.empty()) return INT64_MAX;
  if (const auto count = spelled_number<std::int64_t>(digits); count > 0) return *count;
  return fatal(
      fmt::format("\"R{}\" must be R with a count of 1 or more, or R alone for no end", printable(digits, 60)));
}

Anchor anchor_of(const SpelledTime& start, const cctz::time_zone& zone) {
  const Instant shown = instant_of(start.microseconds);
  if (start.offset) return anchor_at(shown - seconds{*start.offset}, zone);
  const cctz::civil_second wall = anchor_at(shown, cctz::utc_time_zone()).wall;
  return {first_reached(wall, zone) + (shown - std::chrono::floor<seconds>(shown)), wall};
}

}  // namespace

Result<std::unique_ptr<Calendar>> parse_cycle(std::string_view text, const std::string& zone) {
  text = trim(text);
  const std::size_t first = text.find('/');
  const std::size_t last = text.rfind('/');
  if (!same_letters(text.substr(0, 1), "r") || !text.contains('/') || std::ranges::count(text, '/') > 2) {
    return fatal("it must be written as R/PT10M, R5/PT10M or R/2026-03-01T09:00:00/P1D");
  }
  const std::int64_t count = PAWL_TRY(parse_count(trim(text.substr(1, first - 1))));
  cctz::time_zone rules = PAWL_TRY(load_zone(zone));
  std::optional<Anchor> anchor;
  if (first != last) {
    const std::string_view written = trim(text.substr(first + 1, last - first - 1));
    const Result<SpelledTime> start = read_spelled_time(written);
    if (!start) {
      return fatal(fmt::format("the start \"{}\" is not a time such as 2026-03-01T09:00:00", printable(written, 60)));
    }
    // In UTC, midnight on the 1st at +02:00 would be the end of the month before.
    if (zone.empty() && start->offset) rules = cctz::fixed_time_zone(seconds{*start->offset});
    anchor = anchor_of(*start, rules);
  }
  const Period period = PAWL_TRY(parse_period(trim(text.substr(last + 1))));
  return std::make_unique<Cycle>(count, anchor, period, rules);
}

}  // namespace pawl::detail
