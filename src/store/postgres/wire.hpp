#pragma once

// Values and errors as libpq has them.

#include <libpq-fe.h>

#include <optional>
#include <string>
#include <vector>

#include "core/check.hpp"
#include "store/store.hpp"

namespace pawl::detail {

using PgResult = Owned<PGresult, PQclear>;

[[nodiscard]] bool succeeded(const PgResult& result);
// Classed by its SQLSTATE.
[[nodiscard]] Error postgres_error(PGconn* connection, const PgResult& result);
// The byte of `sql` that an error points to, or 0.
[[nodiscard]] std::size_t error_offset(const PgResult& result, std::string_view sql);
[[nodiscard]] Table to_table(const PgResult& result);
[[nodiscard]] Oid type_oid(Type type);

// Waits up to a second for NOTIFY, and returns the payloads; none if the connection is lost.
[[nodiscard]] std::optional<std::vector<std::string>> await_notifications(PGconn* connection);

// The parameters of one statement, as text.
class PgParameters {
 public:
  [[nodiscard]] Result<> assign(const Values& values);
  [[nodiscard]] Result<> assign(const Columns& columns, const Relation& relation, const Batch& batch, Row row);
  [[nodiscard]] int count() const { return static_cast<int>(pointers_.size()); }
  [[nodiscard]] const char* const* values() const { return pointers_.data(); }

 private:
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_;
  std::string scratch_;
};

// Refuses the character NUL.
[[nodiscard]] Result<> check_storable(const Column& column, std::string_view text);

}  // namespace pawl::detail
