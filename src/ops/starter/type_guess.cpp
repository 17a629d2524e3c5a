#include "ops/starter/type_guess.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

using Kind = Token::Kind;

// Patterns come in pairs, day first and month first.
std::vector<FieldReader> all_candidates() {
  std::vector<FieldReader> readers;
  readers.emplace_back(Field{.type = Type::boolean}, "");
  for (const char* mark : {"", ",", "."}) {
    for (const Type type : {Type::integer, Type::real, Type::decimal})
      readers.emplace_back(Field{.type = type, .decimal_mark = mark}, "");
  }
  readers.emplace_back(Field{.type = Type::date}, "");
  readers.emplace_back(Field{.type = Type::timestamp}, "");
  for (const std::string_view time : {"", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"}) {
    for (const char* day : {"%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"}) {
      readers.emplace_back(
          Field{.type = time.empty() ? Type::date : Type::timestamp, .format = fmt::format("{}{}", day, time)}, "");
    }
  }
  return readers;
}

bool is_numeric(Type type) { return type == Type::integer || type == Type::real || type == Type::decimal; }

// The digits after the last point or comma.
std::string_view tail_of(std::string_view number) {
  const std::size_t mark = number.find_last_of(".,");
  return mark == std::string_view::npos ? "" : number.substr(mark + 1);
}

// A reader takes more than a guess should: "007" and "+4930123" are codes, and "1" is a number before it is true.
bool is_plausible(const Field& field, const Token& token) {
  const std::string_view text = trim(token.text);
  if (field.type == Type::boolean)
    return token.kind != Kind::string && (same_letters(text, "true") || same_letters(text, "false"));
  if (!is_numeric(field.type)) {
    const bool short_year =
        !field.format.empty() && text.substr(0, text.find(' ')).size() < text.find_last_of("/-") + 5;
    return token.kind != Kind::number && !short_year && text.find_first_of("-/. ") != std::string_view::npos;
  }
  if (token.kind == Kind::string) return false;
  if (token.kind == Kind::cell &&
      (text.starts_with('+') || text.contains(' ') || (text.size() > 1 && text[0] == '0' && is_digit(text[1]))))
    return false;
  const bool exponent = text.find_first_of("eE") != std::string_view::npos;
  if (exponent && token.kind == Kind::cell && text.find_first_of(".,-+") == std::string_view::npos)
    return false;  // 12E45.
  if (field.type == Type::integer) return !exponent && tail_of(text).size() != 2;
  return field.type == Type::decimal ||
         std::ranges::count_if(text, is_digit) <= (token.kind == Kind::number && !tail_of(text).empty() ? 21 : 15);
}

}  // namespace

TypeGuess::TypeGuess() : candidates_{all_candidates()} {}

void TypeGuess::see(const Token& token, Arena& arena) {
  if (token.kind == Kind::null || (token.kind == Kind::cell && trim(token.text).empty())) return;
  ++values_;
  if (token.kind != Kind::string && is_json_number(trim(token.text))) {
    ++numbers_;
  } else if (first_other_.empty()) {
    first_other_ = printable(token.text, 40);
  }
  any_container_ = any_container_ || token.kind == Kind::container;
  like_money_ = like_money_ && tail_of(trim(token.text)).size() <= 2;
  std::erase_if(candidates_, [&](const FieldReader& reader) {
    return !is_plausible(reader.field(), token) || !reader.read(token, arena);
  });
}

GuessedField TypeGuess::result() const {
  if (any_container_) return {.field = {.type = Type::json}};
  if (values_ == 0) return {.remark = "always empty in the sample"};
  if (candidates_.empty() && 2 * numbers_ > values_ && numbers_ < values_) {
    return {
        .remark = fmt::format(
            R"(mostly numbers, but also "{}"; as an int or a decimal, such records would be set aside)", first_other_),
        .doubtful = true};
  }
  if (candidates_.empty()) return {};
  Field best = candidates_.front().field();
  for (const FieldReader& reader : candidates_) {
    const Field& other = reader.field();
    if (!best.decimal_mark.empty() && other.decimal_mark != best.decimal_mark) {
      return {.remark = R"(numbers with two readings; write {type: decimal, decimal_mark: ","} or ".")",
              .doubtful = true};
    }
    if (!best.format.empty() && other.format != best.format) {
      return {.remark = fmt::format(R"(the day or the month may come first; write {{type: {}, format: "{}"}} or "{}")",
                                    type_name(best.type), best.format, other.format),
              .doubtful = true};
    }
  }
  return {.field = best, .like_money = best.type == Type::real && like_money_};
}

}  // namespace pawl::detail
