#include "store/tx.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

// Stores in different schemas of one database do not wait for each other.
std::string locking(std::string_view function, std::string_view name) {
  return fmt::format("SELECT {}(hashtextextended(current_schema(), '{}'))", function,
                     static_cast<std::int64_t>(hash64(name)));
}

// "($1, $2), ($3, $4)"
std::string marks(std::size_t rows, std::size_t width) {
  std::string text = "($1";
  for (std::size_t i = 1; i < rows * width; ++i) text.append(i % width == 0 ? "), ($" : ", $") += std::to_string(i + 1);
  return text + ')';
}

}  // namespace

Tx::Tx(Connection& connection, Instant now) : connection_{&connection}, now_{now} {
  static std::atomic<std::uint64_t> last_serial{0};
  serial_ = ++last_serial;
}

Tx::Tx(Tx&& other) noexcept
    : connection_{std::exchange(other.connection_, nullptr)}, now_{other.now_}, serial_{other.serial_} {}

Tx::~Tx() {
  if (connection_ != nullptr) connection_->rollback();
}

Result<Tx> Tx::begin(Connection& connection, Access access) {
  const Instant now = PAWL_TRY(connection.begin(access));
  return Tx{connection, now};
}

Result<> Tx::commit() {
  Connection& connection = *std::exchange(connection_, nullptr);
  Result<> committed = connection.commit();
  if (!committed) connection.rollback();
  return committed;
}

Result<std::int64_t> Tx::execute(std::string_view sql, const Values& parameters) {
  return PAWL_TRY(query(sql, parameters)).changed;
}

Result<Value> Tx::value(std::string_view sql, const Values& parameters) {
  const Table table = PAWL_TRY(query(sql, parameters));
  return table.rows.empty() ? Value{} : table.rows[0][0];
}

Result<std::vector<std::string>> Tx::texts(std::string_view sql, const Values& parameters) {
  const Table table = PAWL_TRY(query(sql, parameters));
  std::vector<std::string> found;
  found.reserve(table.rows.size());
  for (const Values& row : table.rows) found.push_back(row[0].text());
  return found;
}

Result<RowList> Tx::select_rows(const Sql& statement, const Batch& batch, Rows rows) {
  const Table table = PAWL_TRY(connection_->query(statement, {}));
  std::vector<std::int64_t> found;
  found.reserve(table.rows.size());
  for (const Values& row : table.rows) found.push_back(row[0].integer());
  std::ranges::sort(found);
  RowList selected;
  std::ranges::copy_if(rows, std::back_inserter(selected),
                       [&](Row row) { return std::ranges::binary_search(found, batch.entries[row].seq); });
  return selected;
}

Result<> Tx::lock(std::string_view name) {
  if (dialect() == Dialect::sqlite) return {};
  PAWL_TRY(query(locking("pg_advisory_xact_lock", name)));
  return {};
}

Result<> Tx::lock_before_next(std::string_view name) {
  return dialect() == Dialect::sqlite ? Result<>{} : connection_->defer(locking("pg_advisory_xact_lock", name));
}

Result<bool> Tx::try_share(std::string_view name) {
  if (dialect() == Dialect::sqlite) return true;
  return PAWL_TRY(value(locking("pg_try_advisory_xact_lock_shared", name))).integer() != 0;
}

Result<bool> Tx::try_lock(std::string_view name) {
  if (dialect() == Dialect::sqlite) return true;
  return PAWL_TRY(value(locking("pg_try_advisory_xact_lock", name))).integer() != 0;
}

Result<> Tx::announce(std::string_view queue) {
  if (dialect() == Dialect::postgres)
    PAWL_TRY(query("SELECT pg_notify('pawl_' || md5(current_schema()), $1)", {queue}));
  return {};
}

Result<> Tx::insert(std::string_view target, std::span<const Values> rows, std::string_view ending) {
  // SQLite has no round trips to save. Powers of two leave PostgreSQL few statements to prepare, which `indexed` does.
  for (std::size_t count = dialect() == Dialect::sqlite ? 1 : 128; !rows.empty(); count /= 2) {
    if (count > rows.size()) continue;
    const std::string sql = fmt::format("INSERT INTO {} VALUES {} {}", target, marks(count, rows[0].size()), ending);
    for (Values joined; count <= rows.size(); rows = rows.subspan(count), joined.clear()) {
      for (const Values& row : rows.first(count)) joined.insert(joined.end(), row.begin(), row.end());
      PAWL_TRY(indexed(sql, joined));
    }
  }
  return {};
}

Result<std::vector<ColumnInfo>> Tx::columns_of(const std::string& table) {
  const Table found = PAWL_TRY(dialect() == Dialect::sqlite
                                   ? query("SELECT name, type FROM pragma_table_xinfo($1, 'main')", {table})
                                   : query(R"(SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                                              WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
                                              ORDER BY attnum)",
                                           {quote_table(table, dialect())}));
  std::vector<ColumnInfo> columns;
  for (const Values& row : found.rows) columns.push_back({.name = row[0].text(), .type = row[1].text()});
  return columns;
}

Result<std::vector<std::string>> Tx::primary_key_of(const std::string& table) {
  return dialect() == Dialect::sqlite
             ? texts("SELECT name FROM pragma_table_info($1, 'main') WHERE pk > 0", {table})
             : texts(
                   R"(SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
                        WHERE indrelid = to_regclass($1) AND indisprimary)",
                   {quote_table(table, Dialect::postgres)});
}

const ColumnInfo* find_column(const std::vector<ColumnInfo>& columns, const std::string& name) {
  auto found = std::ranges::find(columns, name, &ColumnInfo::name);
  if (found == columns.end())
    found = std::ranges::find_if(columns, [&](const ColumnInfo& column) { return same_letters(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

}  // namespace pawl::detail
