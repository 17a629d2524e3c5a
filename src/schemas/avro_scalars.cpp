#include "schemas/avro_scalars.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "codec/numbers.hpp"
#include "codec/times.hpp"
#include "core/units.hpp"
#include "core/uuid.hpp"
#include "io/crypto.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t first_day = -719'162;  // The years 1 to 9999.
constexpr std::int64_t last_day = 2'932'896;
constexpr std::int64_t seconds_per_day = 86'400;
constexpr std::size_t decimal_bytes_max = 512;

std::int64_t ticks_per_second(const AvroType& type) {
  return type.scale == 3 ? 1000 : type.scale == 6 ? 1'000'000 : 1'000'000'000;
}
std::int64_t floored(std::int64_t value, std::int64_t unit) { return (value / unit) - (value % unit < 0 ? 1 : 0); }

// Of a big-endian number in two's complement.
void negate(std::string& bytes) {
  unsigned carry = 1;
  for (char& byte : std::views::reverse(bytes)) {
    carry += static_cast<unsigned char>(~byte);
    byte = static_cast<char>(carry);
    carry >>= 8U;
  }
}

// Sets digits of base `base`, the lowest last, to themselves times `factor` plus `carry`.
void multiply_and_add(std::string& digits, unsigned base, unsigned factor, unsigned carry) {
  for (char& digit : std::views::reverse(digits)) {
    carry += static_cast<unsigned char>(digit) * factor;
    digit = static_cast<char>(carry % base);
    carry /= base;
  }
  for (; carry > 0; carry /= base) digits.insert(digits.begin(), static_cast<char>(carry % base));
}

bool has_sign_bit(std::string_view bytes) { return !bytes.empty() && static_cast<unsigned char>(bytes[0]) >= 0x80; }

std::string decimal_text(std::string bytes, std::size_t scale) {
  const bool negative = has_sign_bit(bytes);
  if (negative) negate(bytes);
  std::string digits(scale + 1, '\0');
  for (const char byte : bytes) multiply_and_add(digits, 10, 256, static_cast<unsigned char>(byte));
  for (char& digit : digits) digit = static_cast<char>('0' + digit);
  if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
  return negative ? "-" + digits : digits;
}

Result<std::string> decimal_bytes(const std::string& text, const AvroType& type) {
  const Result<std::string> plain = is_json_number(text) ? to_decimal(text, std::nullopt) : reject("");
  if (!plain) return misfit_here("it is not a number");
  const std::size_t point = std::min(plain->size(), plain->find('.'));
  std::string fraction = plain->substr(std::min(plain->size(), point + 1));
  if (fraction.find_first_not_of('0', type.scale) != std::string::npos)
    return misfit_here(fmt::format("it has more than {} decimals", type.scale));
  fraction.resize(type.scale, '0');
  std::string digits = plain->substr(0, point) + fraction;
  digits.erase(0, digits.find_first_not_of("-+0"));
  if (std::ssize(digits) > type.precision)
    return misfit_here(fmt::format("it has more than {} digits", type.precision));
  std::string bytes;
  for (const char digit : digits) multiply_and_add(bytes, 256, 10, digit - '0');
  bytes.insert(0, 1, '\0');
  if (text.starts_with('-')) negate(bytes);
  const char sign = bytes[0];
  while (bytes.size() > 1 && bytes[0] == sign && has_sign_bit(bytes.substr(1)) == (sign != '\0')) bytes.erase(0, 1);
  if (bytes.size() < type.size) bytes.insert(0, type.size - bytes.size(), sign);
  return bytes;
}

Result<std::int64_t> ticks_from(const std::string& text, const AvroType& type) {
  static const TimeReader reader{"", ""};
  if (type.logical == Logical::date) return reader.date(text);
  // The reader stops at microseconds.
  std::string spelled = type.logical == Logical::time ? "1970-01-01T" + text : text;
  std::int64_t nanoseconds = 0;
  if (const std::size_t point = spelled.find('.'); type.scale == 9 && point != std::string::npos) {
    const std::size_t digits = std::min(spelled.size(), spelled.find_first_not_of("0123456789", point + 1)) - point - 1;
    if (digits > 6 && digits <= 9) {
      nanoseconds = Value{(spelled.substr(point + 7, digits - 6) + "00").substr(0, 3)}.integer();
      spelled.erase(point + 7, digits - 6);
    }
  }
  std::int64_t ticks = PAWL_TRY(reader.timestamp(spelled));
  if (type.scale == 3)
    return ticks % 1000 == 0 ? Result<std::int64_t>{ticks / 1000} : reject("it is finer than a millisecond");
  if (type.scale != 9) return ticks;
  // Before 1970 it counts back from the next microsecond, since the earliest times have none before them.
  const int early = ticks < 0 ? 1 : 0;
  if (__builtin_mul_overflow(ticks + early, 1000, &ticks) ||
      __builtin_add_overflow(ticks, nanoseconds - (early * std::int64_t{1000}), &ticks))
    return reject("it is out of range");
  return ticks;
}

}  // namespace

void append_quoted(std::string& out, std::string_view text) {
  const auto is_special = [](unsigned char c) { return c < 0x20 || c == '"' || c == '\\'; };
  out += '"';
  for (const char* special = nullptr; (special = std::ranges::find_if(text, is_special)) != text.end();) {
    out.append(text.begin(), special);
    out += *special == '\n'  ? "\\n"
           : *special < 0x20 ? fmt::format("\\u{:04x}", int{*special})
                             : std::string{'\\', *special};
    text = {special + 1, text.end()};
  }
  out.append(text) += '"';
}

void append_real(std::string& out, double value, bool single) {
  if (!std::isfinite(value))
    return append_quoted(out, std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
  out += single ? fmt::to_string(static_cast<float>(value)) : fmt::to_string(value);
}

Result<> append_whole(std::string& out, std::int64_t value, const AvroType& type) {
  if (type.logical == Logical::none) {
    const fmt::format_int digits{value};
    out.append(digits.data(), digits.size());
    return {};
  }
  const std::int64_t unit = ticks_per_second(type);
  const std::int64_t seconds = floored(value, unit);
  const std::int64_t day = type.logical == Logical::date ? value : floored(seconds, seconds_per_day);
  if (day < first_day || day > last_day || (type.logical == Logical::time && day != 0))
    return misfit_here("the time is out of range");
  out += '"';
  const std::size_t start = out.size();
  if (type.logical == Logical::date) {
    append_date(out, day);
  } else {
    const std::int64_t nanoseconds = (((value % unit) + unit) % unit) * (1'000'000'000 / unit);
    append_timestamp(out, (seconds * 1'000'000) + (nanoseconds / 1000));
    out.resize(out.size() - (type.scale == 3 ? 4 : 1));
    if (type.scale == 9) out += fmt::format("{:03}", nanoseconds % 1000);
    if (type.logical == Logical::timestamp) out += 'Z';
    if (type.logical == Logical::time) out.erase(start, std::size("1970-01-01T") - 1);
  }
  out += '"';
  return {};
}

Result<> append_bytes(std::string& out, std::string_view bytes, const AvroType& type) {
  if (type.kind == AVRO_STRING) {
    append_quoted(out, bytes);
  } else if (type.logical == Logical::decimal) {
    if (bytes.size() > decimal_bytes_max) return misfit_here("the decimal has too many digits");
    out += decimal_text(std::string{bytes}, type.scale);
  } else if (type.logical == Logical::uuid && bytes.size() == 16) {
    append_quoted(out, uuid_text(bytes));
  } else {
    append_quoted(out, base64(bytes));
  }
  return {};
}

Result<std::int64_t> whole_from(const JsonTree& json, const AvroType& type) {
  const Result<std::int64_t> value = is_json_number(json.text)       ? to_integer(json.text, std::nullopt)
                                     : type.logical != Logical::none ? ticks_from(json.text, type)
                                                                     : reject("it is not a whole number");
  if (!value) return misfit_here(value.error().message.substr(0, value.error().message.find(';')));
  if (type.kind == AVRO_INT32 && (*value < INT32_MIN || *value > INT32_MAX))
    return misfit_here("it does not fit an int");
  return value;
}

Result<std::string> bytes_from(const JsonTree& json, const AvroType& type) {
  std::optional<std::string> bytes;
  if (type.logical == Logical::decimal) {
    bytes = PAWL_TRY(decimal_bytes(json.text, type));
  } else if (json.kind == JsonTree::Kind::string) {
    bytes = type.logical == Logical::uuid ? uuid_bytes(json.text) : from_base64(json.text);
  }
  if (!bytes) return misfit_here(type.logical == Logical::uuid ? "it is not a UUID" : "it is not base64 text");
  if (type.kind == AVRO_FIXED && bytes->size() != type.size)
    return misfit_here(fmt::format("it is not of {} bytes", type.size));
  return *bytes;
}

}  // namespace pawl::detail
