#include "bpmn/variables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "codec/times.hpp"
#include "core/check.hpp"
#include "core/json_text.hpp"
#include "core/number_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

constexpr std::array<std::string_view, 12> variable_types{"Null",   "Boolean", "Short", "Integer", "Long",  "Double",
                                                          "String", "Date",    "Json",  "Object",  "Bytes", "Xml"};

bool is_container(const JsonTree& value) {
  return value.kind == JsonTree::Kind::array || value.kind == JsonTree::Kind::object;
}

// Some clients write 3.0 for 3.
std::optional<std::int64_t> whole_on_wire(const std::string& text) {
  if (const auto whole = spelled_number<std::int64_t>(text)) return whole;
  const std::optional<double> real = spelled_number<double>(text);
  if (!real || std::trunc(*real) != *real || std::abs(*real) > 9e15) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

// The value as its type is written on the wire, or none if it is not of that type.
std::optional<JsonTree> value_of_type(std::string_view type, const JsonTree& value) {
  using enum JsonTree::Kind;
  if (value.kind == null) return JsonTree{};
  if (type == "Json" || type == "Object")
    return JsonTree{.kind = string, .text = value.kind == string ? value.text : value.json()};
  if (type == "Null" || is_container(value)) return std::nullopt;
  if (type == "Boolean") {
    const std::string text = lower(value.text);
    if (text != "true" && text != "false") return std::nullopt;
    return JsonTree{.kind = boolean, .text = text};
  }
  if (type == "Short" || type == "Integer" || type == "Long") {
    const std::optional<std::int64_t> whole = whole_on_wire(value.text);
    if (!whole || (type == "Short" && !std::in_range<std::int16_t>(*whole)) ||
        (type == "Integer" && !std::in_range<std::int32_t>(*whole))) {
      return std::nullopt;
    }
    return JsonTree{.kind = number, .text = std::to_string(*whole)};
  }
  if (type == "Double") {
    const std::optional<double> real = spelled_number<double>(value.text);
    if (!real || !std::isfinite(*real)) return std::nullopt;
    return JsonTree{.kind = number, .text = value.kind == number ? value.text : fmt::format("{}", *real)};
  }
  if (type == "Date") {
    const std::optional<Instant> instant = time_spelled(value.text);
    if (!instant) return std::nullopt;
    return JsonTree{.kind = string, .text = camunda_date(*instant)};
  }
  return JsonTree{.kind = string, .text = value.text};
}

}  // namespace

Result<Variable> variable_from_rest(const JsonTree& typed) {
  if (typed.kind == JsonTree::Kind::null) return Variable{};
  if (typed.kind != JsonTree::Kind::object) return reject(R"(a variable is written as {"value": ..., "type": ...})");
  const std::string& written = typed["type"].text;
  if (written.empty()) return variable_from_plain(typed["value"]);
  const auto type = std::ranges::find_if(variable_types, [&](auto known) { return same_letters(known, written); });
  if (type == variable_types.end()) {
    return reject(
        fmt::format("the type \"{}\" is not supported; use String, Boolean, Integer, Long, Double, Date, Json or Bytes",
                    printable(written, 60)));
  }
  std::optional<JsonTree> value = value_of_type(*type, typed["value"]);
  if (!value) return reject(fmt::format("the value is not of the type {}", *type));
  Variable variable{.type = std::string{*type}, .value = std::move(*value)};
  if (const JsonTree& info = typed["valueInfo"]; info.kind == JsonTree::Kind::object && !info.children.empty()) {
    variable.info = {.kind = info.kind, .children = info.children};
  }
  if (holds_json(variable) && !JsonTree::parse(variable.value.text)) return reject("the value is not valid JSON");
  return variable;
}

Result<Variables> variables_from_rest(const JsonTree& object) {
  Variables variables;
  if (object.kind == JsonTree::Kind::null) return variables;
  if (object.kind != JsonTree::Kind::object) return reject("the variables must be a JSON object");
  for (const JsonTree& member : object.children) {
    Result<Variable> variable = variable_from_rest(member);
    if (!variable)
      return reject(fmt::format("variable \"{}\": {}", printable(member.name, 100), variable.error().message));
    variables[member.name] = std::move(*variable);
  }
  return variables;
}

std::string rest_json(const Variable& variable) {
  return fmt::format(R"({{"type":"{}","value":{},"valueInfo":{}}})", variable.type, variable.value.json(),
                     variable.info.kind == JsonTree::Kind::null ? "{}" : variable.info.json());
}

std::string rest_json(const Variables& variables) {
  JsonObject object;
  for (const auto& [name, variable] : variables) object.add_json(name, rest_json(variable));
  return object.text();
}

Variable variable_from_plain(const JsonTree& value) {
  if (value.kind == JsonTree::Kind::null) return {};
  if (is_container(value)) return {.type = "Json", .value = {.kind = JsonTree::Kind::string, .text = value.json()}};
  if (value.kind == JsonTree::Kind::string) return string_variable(value.text);
  if (const auto whole = spelled_number<std::int64_t>(value.text)) return whole_variable(*whole);
  return {.type = value.kind == JsonTree::Kind::boolean ? "Boolean" : "Double",
          .value = {.kind = value.kind, .text = value.text}};
}

Result<Variables> variables_from_plain(const JsonTree& object) {
  Variables variables;
  if (object.kind == JsonTree::Kind::null) return variables;
  if (object.kind != JsonTree::Kind::object) return reject("the variables must be a JSON object");
  for (const JsonTree& member : object.children) variables[member.name] = variable_from_plain(member);
  return variables;
}

std::string plain_json(const Variables& variables) {
  JsonObject object;
  for (const auto& [name, variable] : variables) {
    // Parsing drops the line breaks, which a handler that reads lines could not take.
    const Result<JsonTree> held = holds_json(variable) ? JsonTree::parse(variable.value.text) : variable.value;
    object.add_json(name, held ? held->json() : variable.value.json());
  }
  return object.text();
}

Variable string_variable(std::string text) {
  return {.type = "String", .value = {.kind = JsonTree::Kind::string, .text = std::move(text)}};
}

Variable whole_variable(std::int64_t number) {
  return {.type = std::in_range<std::int32_t>(number) ? "Integer" : "Long",
          .value = {.kind = JsonTree::Kind::number, .text = std::to_string(number)}};
}

bool holds_json(const Variable& variable) {
  if (variable.value.kind != JsonTree::Kind::string) return false;
  return variable.type == "Json" ||
         (variable.type == "Object" && variable.info["serializationDataFormat"].text.starts_with("application/json"));
}

std::string camunda_date(Instant instant) {
  constexpr std::size_t through_milliseconds = 23;
  return timestamp_text(instant).substr(0, through_milliseconds) + "+0000";
}

}  // namespace pawl::detail
