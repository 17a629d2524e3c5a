#pragma once

// The variables of a process instance, and their two spellings as JSON.

#include <cstdint>
#include <map>
#include <string>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

#include "core/json_tree.hpp"

namespace pawl::detail {

struct Variable {
  // Camunda's spelling: Null, Boolean, Short, Integer, Long, Double, String, Date, Json, Object, Bytes or Xml.
  std::string type = "Null";
  JsonTree value{};  // As on Camunda's wire: Json and Object are strings that hold the serialised data.
  JsonTree info{};   // valueInfo, or null.
};
using Variables = std::map<std::string, Variable>;

// Camunda's REST form, {"name": {"type", "value", "valueInfo"}}. The type may be in any case, null or missing. JSON's
// null is no variables. They fail as `reject`.
[[nodiscard]] Result<Variable> variable_from_rest(const JsonTree& typed);
[[nodiscard]] Result<Variables> variables_from_rest(const JsonTree& object);
[[nodiscard]] std::string rest_json(const Variable& variable);
[[nodiscard]] std::string rest_json(const Variables& variables);

// Plain JSON, for handlers, the message sink and the command line: objects and arrays are Json variables, and come back
// as themselves (as do Objects that are serialised as JSON).
[[nodiscard]] Variable variable_from_plain(const JsonTree& value);
[[nodiscard]] Result<Variables> variables_from_plain(const JsonTree& object);
[[nodiscard]] std::string plain_json(const Variables& variables);

[[nodiscard]] Variable string_variable(std::string text);
// An Integer if it fits one, else a Long.
[[nodiscard]] Variable whole_variable(std::int64_t number);
// Whether its value is a string that holds JSON.
[[nodiscard]] bool holds_json(const Variable& variable);
// "2026-03-01T09:30:00.000+0000".
[[nodiscard]] std::string camunda_date(Instant instant);

}  // namespace pawl::detail
