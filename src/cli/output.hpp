#pragma once

#include <string>

#include <pawl/report.hpp>
#include <pawl/result.hpp>
#include <pawl/value.hpp>

#include "cli/invocation.hpp"
#include "core/json_text.hpp"

namespace pawl::detail {

// In aligned columns, or as one JSON object a row.
void print_table(const Table& table, bool json);
void print_json(const JsonObject& object);
void add_counts(JsonObject& object, const Counts& counts);

// Asks on the terminal, unless --yes was given. `what` completes "This will ".
[[nodiscard]] Result<> confirm(const Invocation& invocation, const std::string& what);

}  // namespace pawl::detail
