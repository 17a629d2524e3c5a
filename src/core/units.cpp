#include "core/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "core/number_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr double amount_max = 1e17;
constexpr std::array time_units{Unit{"ms", 1e3}, Unit{"s", 1e6}, Unit{"m", 6e7}, Unit{"h", 3.6e9}, Unit{"d", 8.64e10}};
constexpr std::array iso_date_units{Unit{"w", 6.048e11}, Unit{"d", 8.64e10}};
constexpr std::array iso_time_units{Unit{"h", 3.6e9}, Unit{"m", 6e7}, Unit{"s", 1e6}};
constexpr std::array size_units{Unit{"B", 1}, Unit{"KiB", 0x1p10}, Unit{"MiB", 0x1p20}, Unit{"GiB", 0x1p30},
                                Unit{"", 1},  Unit{"KB", 1e3},     Unit{"MB", 1e6},     Unit{"GB", 1e9}};

std::optional<std::int64_t> parse_amount(std::string_view text, std::span<const Unit> units) {
  double total = 0;
  text = trim(text);
  do {
    double number = 0;
    if (text.empty() || !is_digit(text.front())) return std::nullopt;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    text = trim(text.substr(end - text.data()));
    const std::string_view name = text.substr(0, std::ranges::find_if_not(text, is_letter) - text.begin());
    const auto unit = std::ranges::find_if(units, [&](const Unit& known) { return same_letters(known.name, name); });
    if (error != std::errc{} || unit == units.end()) return std::nullopt;
    total += number * unit->factor;
    text = trim(text.substr(name.size()));
  } while (!text.empty());
  if (total > amount_max) return std::nullopt;
  return std::llround(total);
}

// Each of `units` at most once, and in their order.
std::optional<double> sum_iso_parts(std::string_view text, std::span<const Unit> units) {
  double total = 0;
  for (const Unit& unit : units) {
    const std::size_t end = text.find(unit.name);
    if (end == std::string_view::npos) continue;
    const std::string_view part = text.substr(0, end);
    const std::optional<double> number = spelled_number<double>(part);
    if (!number || !is_digit(part.front()) || part.contains('e')) return std::nullopt;
    total += *number * unit.factor;
    text.remove_prefix(end + 1);
  }
  return text.empty() ? std::optional{total} : std::nullopt;
}

std::string amount_text(double amount, std::span<const Unit> units) {
  Unit best = units.front();
  for (const Unit& unit : units) {
    if (amount >= unit.factor) best = unit;
  }
  return fmt::format("{}{}", std::round(amount / best.factor * 10) / 10, best.name);
}

void append_digits(std::string& out, std::int64_t number, std::size_t width, char then) {
  out.append(width, '0');
  for (auto digit = out.rbegin(); number > 0 && width > 0; ++digit, --width, number /= 10) {
    *digit = static_cast<char>('0' + (number % 10));
  }
  if (then != 0) out += then;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  if (text == "forever") return Duration::max();
  if (text == "0") return Duration{};
  const std::optional<std::int64_t> amount = parse_amount(text, time_units);
  return amount ? std::optional{Duration{*amount}} : std::nullopt;
}

std::optional<Duration> parse_iso_duration(std::string_view text) {
  std::string spelled = lower(trim(text));
  std::ranges::replace(spelled, ',', '.');
  if (!spelled.starts_with('p') || spelled == "p" || spelled.ends_with('t')) return std::nullopt;
  const std::string_view parts = std::string_view{spelled}.substr(1);
  const std::size_t split = parts.find('t');
  const std::optional<double> date = sum_iso_parts(parts.substr(0, split), iso_date_units);
  const std::optional<double> time = sum_iso_parts(parts.contains('t') ? parts.substr(split + 1) : "", iso_time_units);
  if (!date || !time || *date + *time > amount_max) return std::nullopt;
  return Duration{std::llround(*date + *time)};
}

std::optional<std::size_t> parse_size(std::string_view text) { return parse_amount(text, size_units); }

std::string duration_text(Duration duration) {
  return duration == Duration::max() ? "forever" : amount_text(static_cast<double>(duration.count()), time_units);
}

std::string size_text(std::size_t bytes) {
  return amount_text(static_cast<double>(bytes), std::span{size_units}.first(4));
}

void append_date(std::string& out, std::int64_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{days}}};
  append_digits(out, static_cast<int>(date.year()), 4, '-');
  append_digits(out, static_cast<unsigned>(date.month()), 2, '-');
  append_digits(out, static_cast<unsigned>(date.day()), 2, 0);
}

void append_timestamp(std::string& out, std::int64_t microseconds) {
  const auto days = std::chrono::floor<std::chrono::days>(Duration{microseconds});
  const std::chrono::hh_mm_ss time{Duration{microseconds} - days};
  append_date(out, days.count());
  out += 'T';
  append_digits(out, time.hours().count(), 2, ':');
  append_digits(out, time.minutes().count(), 2, ':');
  append_digits(out, time.seconds().count(), 2, '.');
  append_digits(out, time.subseconds().count(), 6, 'Z');
}

std::string timestamp_text(Instant instant) {
  std::string text;
  append_timestamp(text, microseconds_of(instant));
  return text;
}

}  // namespace pawl::detail
