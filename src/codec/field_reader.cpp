#include "codec/field_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codec/json.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

using Kind = Token::Kind;

Result<Cell> boolean(std::string_view text) {
  const auto is = [text](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [text](std::string_view word) { return same_letters(word, text); });
  };
  if (is({"true", "t", "yes", "y", "on", "1"})) return Cell{std::int64_t{1}};
  if (is({"false", "f", "no", "n", "off", "0"})) return Cell{std::int64_t{0}};
  return reject("not true or false");
}

Result<Cell> json(const Token& token) {
  if (token.kind == Kind::string) return Cell{token.json};
  if (token.kind == Kind::cell && !is_valid_json(token.text)) return reject("not valid JSON");
  return Cell{token.text};
}

}  // namespace

FieldReader::FieldReader(Field field, const std::string& decimal_mark)
    : field_{std::move(field)},
      decimal_mark_{(field_.decimal_mark + decimal_mark)[0]},
      times_{field_.format, field_.zone} {}

Result<Cell> FieldReader::read(const Token& token, Arena& arena) const {
  const bool blank = token.kind == Kind::cell && field_.type != Type::text && trim(token.text).empty();
  if (token.kind == Kind::missing || token.kind == Kind::null || blank) {
    if (!field_.required.value_or(false)) return Cell{};
    return reject(fmt::format("field \"{}\": a value is required", field_.name));
  }
  Result<Cell> cell = convert(token, arena);
  if (cell) return cell;
  const Error& error = cell.error();
  return reject(
      fmt::format("field \"{}\": {}", field_.name, error.message),
      fmt::format("found \"{}\"{}{}", printable(token.text, 80), error.detail.empty() ? "" : "; ", error.detail));
}

Result<Cell> FieldReader::convert(const Token& token, Arena& arena) const {
  if (field_.type == Type::json) return json(token);
  if (token.kind == Kind::container) return reject("an object or an array needs the type json");
  const std::string_view text = trim(token.text);
  switch (field_.type) {
    case Type::boolean: return boolean(text);
    case Type::timestamp: return Cell{PAWL_TRY(times_.timestamp(text))};
    case Type::date: return Cell{PAWL_TRY(times_.date(text))};
    case Type::integer:
    case Type::real:
    case Type::decimal: break;
    default: return Cell{token.text};
  }
  const NumberStyle style{.decimal_mark = decimal_mark_, .dot_is_suspect = token.after_semicolon};
  if (token.kind == Kind::number || (style.decimal_mark != ',' && !style.dot_is_suspect && is_json_number(text))) {
    return number(text, arena);
  }
  return number(PAWL_TRY(plain_number(text, style)), arena);
}

Result<Cell> FieldReader::number(std::string_view plain, Arena& arena) const {
  if (field_.type == Type::integer) return Cell{PAWL_TRY(to_integer(plain, field_.scale))};
  if (field_.type == Type::real) return Cell{PAWL_TRY(to_real(plain))};
  return Cell{arena.copy(PAWL_TRY(to_decimal(plain, field_.scale)))};
}

}  // namespace pawl::detail
