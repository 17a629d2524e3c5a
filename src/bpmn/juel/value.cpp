#include "bpmn/juel/value.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "core/check.hpp"
#include "core/number_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

template <class Number>
std::optional<Number> java_number(std::string_view text) {
  return spelled_number<Number>(text.substr(text.starts_with('+') ? 1 : 0));
}

// As Java's Double.toString.
std::string java_real_text(double real) {
  if (std::isnan(real)) return "NaN";
  if (std::isinf(real)) return real > 0 ? "Infinity" : "-Infinity";
  const bool fixed = real == 0 || (std::abs(real) >= 1e-3 && std::abs(real) < 1e7);
  std::string text(40, ' ');
  const auto style = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  text.resize(std::to_chars(text.data(), text.data() + text.size(), real, style).ptr - text.data());
  std::string digits = text.substr(0, text.find('e'));
  if (!digits.contains('.')) digits += ".0";
  return fixed ? digits : fmt::format("{}E{}", digits, std::stoi(text.substr(text.find('e') + 1)));
}

// As the toString of Java's lists and maps.
std::string java_collection_text(const JsonTree& tree) {
  const bool is_map = tree.kind == JsonTree::Kind::object;
  if (!is_map && tree.kind != JsonTree::Kind::array) return tree.kind == JsonTree::Kind::null ? "null" : tree.text;
  std::vector<std::string> parts;
  for (const JsonTree& child : tree.children)
    parts.push_back((is_map ? child.name + "=" : "") + java_collection_text(child));
  return is_map ? "{" + join(parts) + "}" : "[" + join(parts) + "]";
}

Failure cannot_coerce(const JuelValue& value, std::string_view wanted) {
  return retry(fmt::format("{} cannot be read as {}", value.kind_name(), wanted));
}

}  // namespace

JuelValue JuelValue::of_date(Instant instant) {
  return {.kind = Kind::date, .whole = microseconds_of(std::chrono::floor<std::chrono::milliseconds>(instant))};
}

JuelValue JuelValue::of_scalar(const JsonTree& scalar) {
  if (scalar.kind == JsonTree::Kind::boolean) return of_boolean(scalar.text == "true");
  if (scalar.kind == JsonTree::Kind::string) return of_text(scalar.text);
  if (scalar.kind != JsonTree::Kind::number) return {};
  if (const auto number = java_number<std::int64_t>(scalar.text)) return of_integer(*number);
  return of_real(java_number<double>(scalar.text).value_or(0));
}

JuelValue JuelValue::of_tree(JsonTree tree, Kind kind) {
  return {.kind = kind, .tree = std::make_shared<const JsonTree>(std::move(tree))};
}

JuelValue JuelValue::part(const JsonTree& child) const {
  const JuelValue node{.kind = kind == Kind::spin_list ? Kind::spin : kind, .tree = {tree, &child}};
  return kind == Kind::spin_list ? node : node.unwrapped();
}

JuelValue JuelValue::unwrapped() const { return tree && !is_list() && !is_map() ? of_scalar(*tree) : *this; }

std::string_view JuelValue::kind_name() const {
  switch (kind) {
    case Kind::null: return "null";
    case Kind::boolean: return "a Boolean";
    case Kind::whole:
    case Kind::real: return "a number";
    case Kind::text: return "text";
    case Kind::date: return "a date";
    case Kind::opaque: return "a value that is not serialised as JSON";
    default: break;
  }
  if (is_list()) return "a list";
  return is_map() ? "a map" : "a JSON scalar";
}

Result<bool> JuelValue::to_boolean() const {
  if (kind == Kind::null || kind == Kind::boolean) return whole != 0;
  if (kind == Kind::text) return same_letters(text, "true");
  return cannot_coerce(*this, "a Boolean");
}

Result<std::int64_t> JuelValue::to_whole() const {
  if (kind == Kind::null || kind == Kind::whole) return whole;
  if (kind == Kind::real && std::abs(real) < 9e18) return static_cast<std::int64_t>(real);
  if (const auto number = text.empty() ? 0 : java_number<std::int64_t>(text); number && kind == Kind::text)
    return *number;
  return cannot_coerce(*this, "a whole number");
}

Result<double> JuelValue::to_real() const {
  if (kind == Kind::null || kind == Kind::whole) return static_cast<double>(whole);
  if (kind == Kind::real) return real;
  if (const auto number = text.empty() ? 0 : java_number<double>(trim(text)); number && kind == Kind::text)
    return *number;
  return cannot_coerce(*this, "a number");
}

std::string JuelValue::to_text() const {
  switch (kind) {
    case Kind::boolean: return whole != 0 ? "true" : "false";
    case Kind::whole: return std::to_string(whole);
    case Kind::real: return java_real_text(real);
    case Kind::date: return timestamp_text(instant_of(whole)).substr(0, 23) + "Z";
    case Kind::collection: return java_collection_text(*tree);
    case Kind::spin:
    case Kind::spin_list: return tree->json();
    default: return text;
  }
}

Result<JsonTree> JuelValue::to_json() const {
  if (tree) return JsonTree{.kind = tree->kind, .text = tree->text, .children = tree->children};
  if (kind == Kind::opaque) return cannot_coerce(*this, "JSON");
  return PAWL_TRY(to_variable()).value;
}

Result<Variable> JuelValue::to_variable() const {
  if (origin != nullptr) return *origin;
  const auto made = [](const char* type, JsonTree::Kind wire, std::string spelled) {
    return Variable{.type = type, .value = {.kind = wire, .text = std::move(spelled)}};
  };
  switch (kind) {
    case Kind::null: return Variable{};
    case Kind::boolean: return made("Boolean", JsonTree::Kind::boolean, to_text());
    case Kind::whole: return is_long ? made("Long", JsonTree::Kind::number, to_text()) : whole_variable(whole);
    case Kind::real:
      if (!std::isfinite(real)) return retry("the result is not a finite number");
      return made("Double", JsonTree::Kind::number, to_text());
    case Kind::date: return made("Date", JsonTree::Kind::string, camunda_date(instant_of(whole)));
    case Kind::spin: return made("Json", JsonTree::Kind::string, tree->json());
    case Kind::collection:
    case Kind::spin_list: break;
    default: return string_variable(text);
  }
  Variable object = made("Object", JsonTree::Kind::string, tree->json());
  object.info.kind = JsonTree::Kind::object;
  object.info.children = {
      {JsonTree::Kind::string, "objectTypeName", is_list() ? "java.util.ArrayList" : "java.util.LinkedHashMap"},
      {JsonTree::Kind::string, "serializationDataFormat", "application/json"}};
  return object;
}

}  // namespace pawl::detail
