#include "store/postgres/copier.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t copy_chunk = std::size_t{32} << 10U;

}  // namespace

RowResult<> Copier::load(const Relation& relation, const Batch& batch, Rows rows) {
  CopyData data{relation, true};
  PAWL_TRY(begin_copy(
      fmt::format("CREATE TEMP TABLE IF NOT EXISTS {0} ({1}) ON COMMIT DELETE ROWS; DELETE FROM pg_temp.{0}; "
                  "COPY pg_temp.{0} FROM STDIN",
                  relation.name, column_definitions(relation.columns, Dialect::postgres)),
      data));
  return copy(data, batch, rows);
}

RowResult<> Copier::append(const std::string& table, const Relation& relation, const Batch& batch, Rows rows) {
  const std::string name = quote_table(table, Dialect::postgres);
  const std::string columns = column_list(relation.columns, Dialect::postgres);
  // The format goes by the table's types as they last were. The SELECT shows them, and locks them.
  bool& same_types = had_same_types_[name];
  CopyData data{relation, same_types};
  const PgResult shape = PAWL_TRY(
      begin_copy(fmt::format("SELECT {1} FROM {0} WHERE false; COPY {0} ({1}) FROM STDIN", name, columns), data));
  same_types = true;
  for (int i = 0; const Column& column : relation.columns)
    same_types &= PQftype(shape.get(), i++) == type_oid(column.type);
  if (same_types || !data.binary()) return copy(data, batch, rows);
  PAWL_TRY(copy(data, batch, {}));
  return append(table, relation, batch, rows);
}

// `sql` is statements that end in a COPY, which a pipeline cannot have. Returns the result of the one before that.
Result<PgResult> Copier::begin_copy(const std::string& sql, const CopyData& data) {
  std::vector<std::string> statements = session_.take_deferred();
  const std::size_t deferred = statements.size();
  statements.push_back(data.binary() ? sql + " (FORMAT binary)" : sql);
  PQsendQuery(session_.handle(), join(statements, "; ").c_str());
  PgResult previous;
  for (std::size_t i = 0;; ++i) {
    PgResult result{PQgetResult(session_.handle())};
    if (PQresultStatus(result.get()) == PGRES_COPY_IN) return previous;
    if (!succeeded(result)) {
      const Error error = session_.error_of(result);
      if (i < deferred || PgResult{PQgetResult(session_.handle())}) session_.close();
      return Failure{error};
    }
    previous = std::move(result);
  }
}

RowResult<> Copier::copy(CopyData& data, const Batch& batch, Rows rows) {
  const auto put = [&] {
    const std::string_view bytes = data.take();
    PQputCopyData(session_.handle(), bytes.data(), static_cast<int>(bytes.size()));
  };
  RowResult<> outcome;
  for (std::size_t i = 0; i < rows.size() && outcome; ++i) {
    batch.prefetch(rows, i);
    if (const Result<> added = data.add(batch, rows[i]); !added) outcome = blame(rows[i], added.error());
    if (outcome && data.size() >= copy_chunk) put();
  }
  data.finish();
  if (outcome) put();
  PQputCopyEnd(session_.handle(), outcome ? nullptr : "a value cannot be stored");
  if (const PgResult result{PQgetResult(session_.handle())}; outcome && !succeeded(result))
    outcome = Failure{session_.error_of(result)};
  if (PQstatus(session_.handle()) != CONNECTION_OK || PgResult{PQgetResult(session_.handle())}) {
    session_.close();
    return store_down("the connection was lost");
  }
  return outcome;
}

}  // namespace pawl::detail
