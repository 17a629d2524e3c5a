#include "sources/table/lookback.hpp"

#include <algorithm>
#include <cmath>

#include "codec/times.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration usual_lookback = 1min;
constexpr std::int64_t usual_count = 1000;
constexpr std::size_t date_size = 10;
constexpr std::size_t time_size = 19;

Duration span_of(const TableSource& source) {
  const auto* given = std::get_if<Duration>(&source.lookback);
  return std::min<Duration>(given != nullptr ? *given : usual_lookback, std::chrono::years{100});
}

// A time since 1970 tells its unit by its size. Guessing too fine a unit only reads more.
double distance_below(double latest, const TableSource& source) {
  if (const auto* count = std::get_if<std::int64_t>(&source.lookback)) return static_cast<double>(*count);
  const double seconds = std::chrono::duration<double>{span_of(source)}.count();
  if (latest < 1e8 && std::holds_alternative<std::monostate>(source.lookback)) return usual_count;
  return seconds * (latest < 1e11 ? 1 : latest < 1e14 ? 1e3 : latest < 1e17 ? 1e6 : 1e9);
}

// Only its date and time of day are moved, so the result sorts beside the column's other values, in any zone.
std::optional<std::string> earlier_text(const std::string& latest, Duration span) {
  const bool timed = latest.size() >= time_size;
  if (latest.size() < date_size || latest[4] != '-' || latest[7] != '-') return std::nullopt;
  const std::optional<Instant> time = time_spelled(latest.substr(0, timed ? time_size : date_size));
  if (!time) return std::nullopt;
  std::string text =
      timestamp_text(std::max(*time - span, Instant{std::chrono::sys_days{std::chrono::year{1} / 1 / 1}}));
  text[date_size] = timed ? latest[date_size] : ' ';
  return text.substr(0, timed ? time_size : date_size);
}

}  // namespace

Result<Value> look_back(const Value& latest, const TableSource& source) {
  const Value::Variant& variant = latest.variant();
  const double distance = distance_below(latest.real(), source);
  if (const auto* whole = std::get_if<std::int64_t>(&variant)) {
    return std::max(*whole, INT64_MIN / 2) -
           static_cast<std::int64_t>(std::min(std::ceil(distance), 2e9 * (*whole > INT32_MAX ? 2e9 : 1)));
  }
  if (std::holds_alternative<double>(variant) || std::holds_alternative<Decimal>(variant))
    return latest.real() - distance;
  const auto* count = std::get_if<std::int64_t>(&source.lookback);
  if (count != nullptr && *count != 0) return fatal("it is no number, so give a duration such as 1m");
  if (count != nullptr || span_of(source) == Duration{}) return latest;
  if (const std::optional<std::string> text = earlier_text(latest.text(), span_of(source))) return Value{*text};
  return fatal("it is neither a number nor a time such as 2026-03-04 09:30:00; to read it without, set `lookback: 0`");
}

std::string lookback_text(const TableSource& source) {
  if (const auto* count = std::get_if<std::int64_t>(&source.lookback)) return grouped(*count);
  const std::string span = duration_text(span_of(source));
  return std::holds_alternative<Duration>(source.lookback) ? span : span + ", or 1,000 of a counter";
}

}  // namespace pawl::detail
