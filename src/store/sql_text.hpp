#pragma once

// Making SQL text, and the little that Pawl has to understand of the user's.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/store.hpp"

namespace pawl::detail {

// On PostgreSQL a plain name is folded to lower case, as it is in SQL written without quotes, so that the same SQL
// works on both stores.
[[nodiscard]] std::string quote_name(std::string_view name, Dialect dialect);
// A name that comes from the database, exactly as it is there.
[[nodiscard]] std::string quote_stored_name(std::string_view name);
// As `quote_name`, with "schema.table" understood on PostgreSQL.
[[nodiscard]] std::string quote_table(std::string_view name, Dialect dialect);
[[nodiscard]] std::string column_list(const Columns& columns, Dialect dialect);
[[nodiscard]] std::string_view sql_type(const Column& column, Dialect dialect);
// "name TYPE, ..."
[[nodiscard]] std::string column_definitions(const Columns& columns, Dialect dialect);

[[nodiscard]] bool mentions(std::string_view sql, std::string_view name);
// The relation with its fields, or none of them, and with the other columns that `sql` mentions.
[[nodiscard]] Relation narrow(Relation relation, std::string name, std::string_view sql, bool keep_fields);
// `inner` between two texts of one line each, so that errors still name its line.
[[nodiscard]] Sql surround(std::string_view before, Sql inner, std::string_view after);

// Puts "pawl.yaml:14: " before the message of an error that arose `offset` bytes into `sql`.
[[nodiscard]] Failure locate(Error error, const Sql& sql, std::size_t offset);
[[nodiscard]] Failure transaction_control_refused();
[[nodiscard]] Failure read_only_refused();

struct Statement {
  std::string text{};
  std::size_t offset = 0;
  Columns parameters{};  // $1, $2 and so on.
  bool controls_transaction = false;
};

// Splits at semicolons. Given a relation, it also turns `:name` into numbered parameters.
[[nodiscard]] Result<std::vector<Statement>> split_statements(const Sql& sql, Dialect dialect,
                                                              const Relation* relation = nullptr);

}  // namespace pawl::detail
