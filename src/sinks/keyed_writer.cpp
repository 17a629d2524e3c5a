#include "sinks/keyed_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "sinks/sinks.hpp"
#include "sinks/table_schema.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

bool is_older(Cell a, Cell b, Type type) {
  if (type == Type::real) return a.real() < b.real();
  return holds_text(type) ? a.text() < b.text() : a.integer() < b.integer();
}

RowList merged(Rows a, Rows b) {
  RowList all;
  std::ranges::set_union(a, b, std::back_inserter(all));
  return all;
}

}  // namespace

std::string tombstone_table(const std::string& table) {
  return fmt::format("pawl_deleted_{:016x}", hash64(lower(table)));
}

KeyedWriter::KeyedWriter(TableSink options, const Relation& all, const Relation& stored)
    : options_{std::move(options)},
      stored_{stored},
      key_{all.pick(options_.key)},
      newer_{options_.newer.empty() ? Columns{} : all.pick({&options_.newer, 1})},
      versions_{key_},
      tested_{narrow(all, "pawl_tested", options_.delete_when.text + " _seq", false)} {
  versions_.insert(versions_.end(), newer_.begin(), newer_.end());
  keys_ = {.name = "pawl_keys", .columns = versions_};
  keys_.columns.push_back(system_columns().front());
}

Result<> KeyedWriter::setup(Tx& tx) const {
  return remembers_deletions() ? ensure_table(tx, tombstone_table(options_.table), versions_, key_) : Result<>{};
}

std::string KeyedWriter::same_key(std::string_view a, std::string_view b, Dialect dialect) const {
  std::vector<std::string> terms;
  for (const Column& column : key_)
    terms.push_back(fmt::format("{0}.{2} = {1}.{2}", a, b, quote_name(column.name, dialect)));
  return join(terms, " AND ");
}

// Of equal versions the later record wins, and a replayed dead letter is not the later one.
RowResult<RowList> KeyedWriter::older_than_stored(Tx& tx, const Batch& batch, Rows rows) const {
  if (newer_.empty()) return RowList{};
  const Dialect dialect = tx.dialect();
  const auto older_than = [&](const std::string& table) {
    return fmt::format("k.{0} {1} (SELECT t.{0} FROM {2} AS t WHERE {3}){4}", quote_name(newer_[0].name, dialect),
                       batch.replay ? "<=" : "<", quote_table(table, dialect), same_key("t", "k", dialect),
                       dialect == Dialect::postgres && newer_[0].type == Type::text ? R"( COLLATE "C")" : "");
  };
  std::string sql = "SELECT _seq FROM pawl_keys AS k WHERE " + older_than(options_.table);
  if (remembers_deletions()) sql += " OR " + older_than(tombstone_table(options_.table));
  PAWL_TRY(tx.connection().load(keys_, batch, rows));
  return tx.select_rows(sql, batch, rows);
}

RowResult<KeyedWriter::Contest> KeyedWriter::contest(const Batch& batch, Rows rows) const {
  Contest result;
  std::unordered_map<std::string, Row> latest;
  latest.reserve(rows.size());
  std::string identity;
  for (const Row row : rows) {
    const bool tombstone = batch.entries[row].deleted;
    for (const Column& column : tombstone ? key_ : versions_) {
      if (!batch.cell(row, column.field).is_null()) continue;
      return blame(
          row, reject(fmt::format("field \"{}\": a value is required for the table's `key` or `newer`", column.name))
                   .error());
    }
    // A tombstone has no version, so what follows it must be judged after it was applied.
    if (tombstone && !newer_.empty() && rows.size() > 1) return reject("a tombstone must stand alone");
    identify(batch, row, key_, identity);
    const auto [entry, first] = latest.try_emplace(identity, row);
    if (!first && !newer_.empty() &&
        is_older(batch.cell(row, newer_[0].field), batch.cell(entry->second, newer_[0].field), newer_[0].type)) {
      result.stale.push_back(row);
    } else {
      entry->second = row;
    }
  }
  for (const auto& [key, row] : latest) result.winners.push_back(row);
  std::ranges::sort(result.winners);
  return result;
}

RowResult<RowList> KeyedWriter::deletions(Tx& tx, const Batch& batch, Rows rows) const {
  RowList tombstones;
  std::ranges::copy_if(rows, std::back_inserter(tombstones), [&](Row row) { return batch.entries[row].deleted; });
  if (options_.delete_when.text.empty()) return tombstones;
  PAWL_TRY(tx.connection().load(tested_, batch, rows));
  const Sql sql = surround("SELECT _seq FROM pawl_tested AS batch WHERE (", options_.delete_when, ")");
  return merged(tombstones, PAWL_TRY(tx.select_rows(sql, batch, rows)));
}

Result<> KeyedWriter::upsert(Tx& tx, const std::string& table, const Relation& from, const Columns& columns) const {
  const Dialect dialect = tx.dialect();
  std::vector<std::string> updates;
  for (const Column& column : columns) {
    if (std::ranges::count(key_, column.name, &Column::name) > 0) continue;
    updates.push_back(fmt::format("{0} = excluded.{0}", quote_name(column.name, dialect)));
  }
  const Result<std::int64_t> done =
      tx.execute(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2} WHERE true ON CONFLICT ({3}) DO {4}",
                             quote_table(table, dialect), column_list(columns, dialect), from.name,
                             column_list(key_, dialect), updates.empty() ? "NOTHING" : "UPDATE SET " + join(updates)));
  if (done) return {};
  if (done.error().outcome != Outcome::fatal || !done.error().message.contains("ON CONFLICT"))
    return Failure{done.error()};
  return fatal(fmt::format(
      R"(the table "{}" has no primary key or unique index on ({}), which `key` needs; create one, or load into a new table)",
      table, join(options_.key)));
}

RowResult<> KeyedWriter::remove(Tx& tx, const Batch& batch, Rows rows) const {
  PAWL_TRY(tx.connection().load(keys_, batch, rows));
  PAWL_TRY(tx.execute(fmt::format("DELETE FROM {0} WHERE ({1}) IN (SELECT {1} FROM pawl_keys)",
                                  quote_table(options_.table, tx.dialect()), column_list(key_, tx.dialect()))));
  if (remembers_deletions() && (rows.empty() || !batch.entries[rows.front()].deleted)) {
    PAWL_TRY(upsert(tx, tombstone_table(options_.table), keys_, versions_));
  }
  return {};
}

RowResult<RowList> KeyedWriter::write(Tx& tx, const Batch& batch, Rows rows) const {
  const RowList outdated = PAWL_TRY(older_than_stored(tx, batch, rows));
  const Contest contested = PAWL_TRY(contest(batch, without(rows, outdated)));
  const RowList gone = PAWL_TRY(deletions(tx, batch, contested.winners));
  if (!gone.empty() || rows.empty()) PAWL_TRY(remove(tx, batch, gone));
  PAWL_TRY(tx.connection().load(stored_, batch, without(contested.winners, gone)));
  PAWL_TRY(upsert(tx, options_.table, stored_, stored_.columns));
  return merged(outdated, contested.stale);
}

}  // namespace pawl::detail
