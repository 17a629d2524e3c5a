#pragma once

#include <string>
#include <vector>

#include <pawl/report.hpp>
#include <pawl/result.hpp>
#include <pawl/value.hpp>

#include "cli/invocation.hpp"
#include "core/json_text.hpp"
#include "core/nullable.hpp"
#include "ops/forms.hpp"

namespace pawl::detail {

// In aligned columns, or as one JSON object a row.
void print_table(const Table& table, bool json);
// Those that have rows, with a line between them; the first if none has.
void print_tables(const std::vector<Table>& tables);
void print_json(const JsonObject& object);
// To the second, for people.
[[nodiscard]] std::string short_time(Instant instant);

// Asks on the terminal, unless --yes was given. `what` completes "This will ".
[[nodiscard]] Result<> confirm(const Invocation& invocation, const std::string& what);

}  // namespace pawl::detail
