#include "codec/spelled_time.hpp"

#include <algorithm>
#include <chrono>

#include "core/check.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

Failure unreadable() {
  return reject("not a date or time in a known spelling; set `format` to a pattern such as \"%d/%m/%y %H:%M\"");
}

// A run of digits, or a month's name.
struct Part {
  int value = 0;
  std::size_t digits = 0;

  [[nodiscard]] bool is_name() const { return digits == 0 && value > 0; }
  [[nodiscard]] bool is_short() const { return digits == 1 || digits == 2; }
};

class Spelling {
 public:
  explicit Spelling(std::string_view text) : rest_{text} {}

  Result<SpelledTime> read() {
    SpelledTime time{.microseconds = PAWL_TRY(days()) * microseconds_per_day};
    if (rest_.empty()) return time;
    if (!take("Tt") && !skip(", ")) return unreadable();
    time.microseconds += PAWL_TRY(time_of_day());
    skip(" ");
    if (!rest_.empty()) time.offset = PAWL_TRY(offset());
    if (!rest_.empty()) return unreadable();
    return time;
  }

 private:
  bool take(std::string_view any_of) {
    if (rest_.empty() || std::ranges::find(any_of, rest_.front()) == any_of.end()) return false;
    rest_.remove_prefix(1);
    return true;
  }
  bool skip(std::string_view any_of) {
    const bool any = take(any_of);
    while (take(any_of)) continue;
    return any;
  }
  bool take_word(std::string_view word) {
    if (!same_letters(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  Part number(std::size_t digits_max) {
    Part part;
    for (; part.digits < digits_max && !rest_.empty() && is_digit(rest_.front()); ++part.digits) {
      part.value = (part.value * 10) + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    return part;
  }

  Part number_or_month() {
    if (rest_.empty() || !is_letter(rest_.front())) return number(8);
    for (int month = 1; const std::string_view name : month_names) {
      if (take_word(name) || take_word(name.substr(0, 3))) return {.value = month};
      ++month;
    }
    return {};
  }

  static Result<std::int64_t> days_of(int year, int month, int day) {
    const std::chrono::year_month_day date = std::chrono::year{year} / month / day;
    if (!date.ok()) return reject("there is no such date");
    return std::chrono::sys_days{date}.time_since_epoch().count();
  }

  Result<std::int64_t> days() {
    if (std::ranges::all_of(rest_, [](char c) { return is_digit(c) || c == '.'; }) && rest_.size() != 8 &&
        std::ranges::count(rest_, '.') < 2 && !rest_.empty()) {
      return reject("a number is no time until `format` gives its unit: unix, unix_ms, unix_us or unix_ns");
    }
    const Part a = number_or_month();
    if (a.digits == 8) return days_of(a.value / 10'000, a.value / 100 % 100, a.value % 100);
    const bool dotted = rest_.starts_with('.');
    if (!skip("-/. ")) return unreadable();
    const Part b = number_or_month();
    if (!skip("-/., ")) return unreadable();
    const Part c = number(5);

    if (a.digits == 4 && (b.is_short() || b.is_name()) && c.is_short()) return days_of(a.value, b.value, c.value);
    if (c.digits != 4) return unreadable();
    if (a.is_name() && b.is_short()) return days_of(c.value, a.value, b.value);
    if (!a.is_short() || !(b.is_short() || b.is_name())) return unreadable();
    if (b.is_name() || dotted || a.value > 12 || a.value == b.value) return days_of(c.value, b.value, a.value);
    if (b.value > 12) return days_of(c.value, a.value, b.value);
    return reject(R"(the day or the month may come first; set `format`, such as "%d/%m/%Y" or "%m/%d/%Y %H:%M")");
  }

  Result<std::int64_t> time_of_day() {
    Part hour = number(2);
    const bool colons = take(":");
    const Part minute = number(2);
    Part second{.digits = 2};
    if (colons ? take(":") : !rest_.empty() && is_digit(rest_.front())) second = number(2);
    if (hour.digits == 0 || minute.digits != 2 || second.digits != 2) return unreadable();

    Part fraction;
    if (take(".,")) {
      fraction = number(6);
      if (fraction.digits == 0) return unreadable();
      for (; fraction.digits < 6; ++fraction.digits) fraction.value *= 10;
      skip("0");
      if (number(1).digits > 0) return finer_than_microseconds();
    }
    skip(" ");
    if (const bool morning = take_word("am"); morning || take_word("pm")) {
      if (hour.value < 1 || hour.value > 12) return unreadable();
      hour.value = (hour.value % 12) + (morning ? 0 : 12);
    }
    if (hour.value > 23 || minute.value > 59 || second.value > 59) return reject("there is no such time of day");
    return ((((hour.value * 60) + minute.value) * 60 + second.value) * std::int64_t{1'000'000}) + fraction.value;
  }

  Result<std::int64_t> offset() {
    if ((take("Zz") || take_word("utc") || take_word("gmt")) && rest_.empty()) return 0;
    const bool west = rest_.starts_with('-');
    if (!take("+-")) return unreadable();
    const Part hours = number(2);
    const bool colon = take(":");
    const Part minutes = number(2);
    if (hours.digits == 0 || hours.value > 23 || minutes.value > 59 ||
        (minutes.digits != 2 && (colon || minutes.digits > 0))) {
      return unreadable();
    }
    return ((hours.value * 60) + minutes.value) * (west ? -60 : 60);
  }

  std::string_view rest_;
};

}  // namespace

Failure finer_than_microseconds() { return reject("the time is finer than a microsecond; use the type text"); }

Result<SpelledTime> read_spelled_time(std::string_view text) { return Spelling{text}.read(); }

}  // namespace pawl::detail
