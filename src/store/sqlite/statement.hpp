#pragma once

#include <sqlite3.h>

#include <string_view>

#include "core/check.hpp"
#include "store/sqlite/batch_table.hpp"

namespace pawl::detail {

// Classes the error that `database` last reported. Most data errors share a code with wrong SQL, but only wrong
// SQL fails while `compiling`.
[[nodiscard]] Error sqlite_error(sqlite3* database, bool compiling);

// One compiled statement.
class SqliteStatement {
 public:
  // Compiles the first statement of `sql`, and removes it from there. On an error, `sql` starts at the fault.
  [[nodiscard]] static Result<SqliteStatement> compile(sqlite3* database, std::string_view& sql);

  // True if there was only space and comments.
  [[nodiscard]] bool empty() const { return handle_ == nullptr; }
  [[nodiscard]] Result<Table> run(const Values& parameters);
  // With parameters from a record; what it returns is dropped.
  [[nodiscard]] Result<> run(const Columns& parameters, const Loaded& loaded, Row row);

 private:
  [[nodiscard]] Result<> finish(Table* result);

  Owned<sqlite3_stmt, sqlite3_finalize> handle_;
  std::string scratch_;
};

}  // namespace pawl::detail
