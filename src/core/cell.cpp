#include "core/cell.hpp"

#include <array>
#include <charconv>
#include <utility>

#include "core/units.hpp"

namespace pawl::detail {
namespace {

template <class Number>
void append_number(std::string& out, Number number) {
  std::array<char, 32> digits{};
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

}  // namespace

std::string_view type_name(Type type) {
  constexpr std::array names{"text", "int", "float", "decimal", "bool", "timestamp", "date", "json"};
  return names.at(std::to_underlying(type));
}

void append_text(std::string& out, Cell cell, Type type) {
  switch (type) {
    case Type::integer: append_number(out, cell.integer()); break;
    case Type::real: append_number(out, cell.real()); break;
    case Type::boolean: out += cell.integer() != 0 ? "true" : "false"; break;
    case Type::timestamp: append_timestamp(out, cell.integer()); break;
    case Type::date: append_date(out, cell.integer()); break;
    case Type::text:
    case Type::decimal:
    case Type::json: out += cell.text(); break;
  }
}

Value to_value(Cell cell, Type type) {
  if (cell.is_null()) return {};
  if (type == Type::integer) return cell.integer();
  if (type == Type::real) return cell.real();
  if (type == Type::boolean) return cell.integer() != 0;
  std::string text;
  append_text(text, cell, type);
  return type == Type::decimal ? Value{Decimal{std::move(text)}} : Value{std::move(text)};
}

}  // namespace pawl::detail
