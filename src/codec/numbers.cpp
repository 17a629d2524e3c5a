#include "codec/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/check.hpp"
#include "core/number_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t digits_max = 10'000;  // On each side of the point; PostgreSQL holds 16,383 after it.

Failure not_a_number() { return reject("not a number"); }

bool take(std::string_view& text, std::string_view any_of) {
  if (text.empty() || std::ranges::find(any_of, text.front()) == any_of.end()) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

// A number with its exponent worked in.
struct Digits {
  bool negative = false;
  std::string whole;  // Without leading zeros.
  std::string fraction;

  [[nodiscard]] std::size_t decimals() const { return fraction.find_last_not_of('0') + 1; }
};

Result<Digits> spell_out(std::string_view text) {
  Digits result;
  result.negative = take(text, "-");
  std::string digits{take_digits(text)};
  std::int64_t point = std::ssize(digits);
  if (take(text, ".")) digits += take_digits(text);
  if (digits.empty()) return not_a_number();
  if (take(text, "eE")) {
    const bool down = text.starts_with('-');
    take(text, "+-");
    const std::string_view power = take_digits(text);
    if (power.empty()) return not_a_number();
    const std::int64_t exponent = spelled_number<std::int32_t>(power).value_or(INT32_MAX);
    point += down ? -exponent : exponent;
  }
  if (!text.empty()) return not_a_number();
  if (point > digits_max || std::ssize(digits) - point > digits_max) {
    return reject(fmt::format("the number has more than {} digits", grouped(digits_max)));
  }
  if (point < 0) digits.insert(0, static_cast<std::size_t>(-std::exchange(point, 0)), '0');
  digits.resize(std::max<std::size_t>(digits.size(), point), '0');
  result.fraction = digits.substr(point);
  digits.resize(point);
  result.whole = digits.erase(0, digits.find_first_not_of('0'));
  return result;
}

Failure too_many_decimals(const Digits& digits, int scale) {
  return reject(fmt::format("the number has more than {}; raise `scale`", counted(scale, "decimal")),
                fmt::format("it needs {}", digits.decimals()));
}

// Whether the digits before the decimal mark are grouped as people do: by threes, or in India 12,34,567.
bool well_grouped(std::string_view whole) {
  std::size_t size = take_digits(whole).size();
  if (whole.empty()) return true;
  if (size == 0 || size > 3) return false;
  const char mark = whole.front();
  while (take(whole, {&mark, 1})) {
    size = take_digits(whole).size();
    if (size != 2 && size != 3) return false;
  }
  return whole.empty() && size == 3;
}

Result<char> find_decimal_mark(std::string_view body, NumberStyle style) {
  if (style.decimal_mark != 0) return style.decimal_mark;
  const std::size_t last = body.find_last_of(".,");
  if (last == std::string_view::npos) return '.';
  const char mark = body[last];
  if (body.find(mark) != last) return mark == '.' ? ',' : '.';
  const bool like_thousands = body.size() - last == 4 && last >= 1 && last <= 3 && body.front() != '0' &&
                              std::ranges::count_if(body, is_digit) + 1 == std::ssize(body);
  if (like_thousands && (mark == ',' || style.dot_is_suspect)) {
    return reject(fmt::format(R"(the "{}" may mark decimals or thousands; set `decimal_mark` to "." or ",")", mark));
  }
  return mark;
}

}  // namespace

bool is_json_number(std::string_view text) {
  if (std::ranges::all_of(text, is_digit)) return text.size() == 1 || (text.size() > 1 && text.front() != '0');
  take(text, "-");
  const std::string_view whole = take_digits(text);
  if (whole.empty() || (whole.size() > 1 && whole.front() == '0')) return false;
  if (take(text, ".") && take_digits(text).empty()) return false;
  if (take(text, "eE")) {
    take(text, "+-");
    if (take_digits(text).empty()) return false;
  }
  return text.empty();
}

Result<std::string> plain_number(std::string_view text, NumberStyle style) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> typography{
      {{"\u2212", "-"}, {"\u00A0", " "}, {"\u202F", " "}, {"\u2019", "'"}}};
  if (std::ssize(text) > 3 * digits_max) return not_a_number();
  std::string ascii{text};
  for (const auto& [fancy, plain] : typography) {
    for (std::size_t at = 0; (at = ascii.find(fancy, at)) != std::string::npos;) ascii.replace(at, fancy.size(), plain);
  }
  std::string_view body = trim(ascii);
  std::string result = body.starts_with('-') ? "-" : "";
  take(body, "+-");
  if (body.find_first_not_of("0123456789.,' eE+-") != std::string_view::npos) return not_a_number();

  const char mark = PAWL_TRY(find_decimal_mark(body, style));
  const std::string_view whole = body.substr(0, std::min(body.find(mark), body.find_first_of("eE")));
  if (whole.find_first_of("+-") != std::string_view::npos) return not_a_number();
  if (!well_grouped(whole)) {
    return style.decimal_mark == 0 ? not_a_number() : reject(fmt::format("not a number with `decimal_mark` {}", mark));
  }
  std::ranges::copy_if(whole, std::back_inserter(result), is_digit);
  body.remove_prefix(whole.size());
  if (take(body, {&mark, 1})) result += '.';
  return result += body;
}

Result<std::int64_t> to_integer(std::string_view plain, std::optional<int> scale) {
  if (const auto number = scale ? std::nullopt : spelled_number<std::int64_t>(plain)) return *number;
  Digits digits = PAWL_TRY(spell_out(plain));
  if (std::cmp_greater(digits.decimals(), scale.value_or(0))) {
    return scale ? too_many_decimals(digits, *scale)
                 : reject("not a whole number; give the field a `scale`, or the type decimal or float");
  }
  digits.fraction.resize(scale.value_or(0), '0');
  const std::string scaled = (digits.negative ? "-0" : "0") + digits.whole + digits.fraction;
  if (const auto number = spelled_number<std::int64_t>(scaled)) return *number;
  return reject("the number does not fit in 64 bits; use the type decimal");
}

Result<double> to_real(std::string_view plain) {
  const std::optional<double> number = spelled_number<double>(plain);
  const std::string_view body = plain.substr(plain.starts_with('-') ? 1 : 0);
  if (!number || is_letter(body.front())) {
    PAWL_TRY(spell_out(plain));
    return reject("the number is out of the range of a float; use the type decimal");
  }
  // A fraction is a measure, and takes the nearest float. A long whole number is a count or an id.
  if (body.size() > 15 && std::ranges::all_of(body, is_digit) &&
      fmt::format("{:.0f}", *number) != to_decimal(plain, {})) {
    return reject("a float cannot hold this whole number exactly; use the type int or decimal");
  }
  return *number;
}

Result<std::string> to_decimal(std::string_view plain, std::optional<int> scale) {
  Digits digits = PAWL_TRY(spell_out(plain));
  if (scale) {
    if (std::cmp_greater(digits.decimals(), *scale)) return too_many_decimals(digits, *scale);
    digits.fraction.resize(*scale, '0');
  }
  std::string text = digits.negative && (!digits.whole.empty() || digits.decimals() > 0) ? "-" : "";
  text += digits.whole.empty() ? "0" : digits.whole;
  return digits.fraction.empty() ? text : text + "." + digits.fraction;
}

}  // namespace pawl::detail
