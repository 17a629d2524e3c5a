#include "store/sqlite/statement.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

struct ToParameter {
  sqlite3_stmt* statement;
  int index;

  void null() const { sqlite3_bind_null(statement, index); }
  void integer(std::int64_t number) const { sqlite3_bind_int64(statement, index, number); }
  void real(double number) const { sqlite3_bind_double(statement, index, number); }
  void text(std::string_view text, sqlite3_destructor_type lifetime) const {
    sqlite3_bind_text64(statement, index, text.data(), text.size(), lifetime, SQLITE_UTF8);
  }
  void blob(std::string_view bytes) const {
    sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC);
  }

  void operator()(std::monostate /*nothing*/) const { null(); }
  void operator()(bool flag) const { integer(flag ? 1 : 0); }
  void operator()(std::int64_t number) const { integer(number); }
  void operator()(double number) const { real(number); }
  void operator()(const Decimal& decimal) const { text(decimal.digits, SQLITE_STATIC); }
  void operator()(const std::string& string) const { text(string, SQLITE_STATIC); }
  void operator()(const Bytes& bytes) const { blob(bytes.data); }
};

Value column_value(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement, column);
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, column);
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement, column));
  std::string bytes{start, start + sqlite3_column_bytes(statement, column)};
  return type == SQLITE_BLOB ? Value{Bytes{std::move(bytes)}} : Value{std::move(bytes)};
}

}  // namespace

Error sqlite_error(sqlite3* database, bool compiling) {
  const std::string message = sqlite3_errmsg(database);
  switch (sqlite3_errcode(database)) {
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG: return reject(message).error();
    case SQLITE_ERROR:
      if (!compiling) return reject("the SQL failed on the data", message).error();  // The message may quote it.
      if (message.starts_with("near \"DO\"")) {
        return fatal(message + "; SQLite needs a WHERE clause, even WHERE true, between SELECT and ON CONFLICT")
            .error();
      }
      return fatal(message).error();
    case SQLITE_AUTH: return transaction_control_refused().error();
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
    case SQLITE_NOMEM:
    case SQLITE_PROTOCOL:
    case SQLITE_INTERRUPT: return store_down(message).error();
    default: return fatal("the store: " + message).error();
  }
}

Result<SqliteStatement> SqliteStatement::compile(sqlite3* database, std::string_view& sql) {
  sqlite3_stmt* handle = nullptr;
  const char* tail = nullptr;
  if (sqlite3_prepare_v2(database, sql.data(), static_cast<int>(sql.size()), &handle, &tail) != SQLITE_OK) {
    sql.remove_prefix(std::min<std::size_t>(sql.size(), std::max(0, sqlite3_error_offset(database))));
    return Failure{sqlite_error(database, true)};
  }
  sql.remove_prefix(tail == sql.data() ? sql.size() : tail - sql.data());
  SqliteStatement statement;
  statement.handle_.reset(handle);
  return statement;
}

Result<Table> SqliteStatement::run(const Values& parameters) {
  sqlite3_stmt* handle = handle_.get();
  Table result;
  if (empty()) return result;
  for (int index = 1; index <= sqlite3_bind_parameter_count(handle); ++index) {
    // To SQLite $2 is a name, whose index depends on where it first stands.
    const char* name = sqlite3_bind_parameter_name(handle, index);
    const std::size_t number = name == nullptr ? index : std::strtoul(name + 1, nullptr, 10);
    if (number < 1 || number > parameters.size()) {
      return fatal(fmt::format("nothing is given for the parameter {}; only an `each` sink takes :name parameters",
                               name == nullptr ? "?" : name));
    }
    std::visit(ToParameter{.statement = handle, .index = index}, parameters[number - 1].variant());
  }
  sqlite3* database = sqlite3_db_handle(handle);
  const std::int64_t changes_before = sqlite3_total_changes64(database);
  PAWL_TRY(finish(&result));
  if (sqlite3_total_changes64(database) != changes_before) result.changed = sqlite3_changes64(database);
  for (int i = 0; i < sqlite3_column_count(handle); ++i) result.columns.emplace_back(sqlite3_column_name(handle, i));
  return result;
}

Result<> SqliteStatement::run(const Columns& parameters, const Loaded& loaded, Row row) {
  for (int index = 0; const Column& column : parameters) {
    hand_over(loaded, row, column, scratch_, ToParameter{.statement = handle_.get(), .index = ++index});
  }
  return finish(nullptr);
}

Result<> SqliteStatement::finish(Table* result) {
  sqlite3_stmt* handle = handle_.get();
  int code = 0;
  while ((code = sqlite3_step(handle)) == SQLITE_ROW) {
    if (result == nullptr) continue;
    Values& row = result->rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(handle); ++i) row.push_back(column_value(handle, i));
  }
  sqlite3* database = sqlite3_db_handle(handle);
  Result<> outcome = code == SQLITE_DONE ? Result<>{} : Failure{sqlite_error(database, false)};
  sqlite3_reset(handle);
  if (code == SQLITE_ERROR && sqlite3_get_autocommit(database) == 0) {
    std::string_view sql = sqlite3_sql(handle);  // A table may have gone since it was compiled.
    PAWL_TRY(compile(database, sql));
  }
  return outcome;
}

}  // namespace pawl::detail
