#include "sinks/keyed_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "sinks/sinks.hpp"
#include "sinks/table_schema.hpp"
#include "store/complaints.hpp"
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

Result<> KeyedWriter::setup(Tx& tx, TableShape shape) {
  shape_ = std::move(shape);
  const std::string tombstones = tombstone_table(options_.table);
  if (shape_.created) PAWL_TRY(tx.execute("DROP TABLE IF EXISTS " + tombstones));  // Those of an earlier table.
  if (remembers_deletions()) PAWL_TRY(ensure_table(tx, tombstones, versions_, key_));
  return {};
}

std::string KeyedWriter::value_for(const std::string& table, const Column& column, Dialect dialect) const {
  return table == options_.table ? shape_.value_of(column, "k", dialect) : "k." + quote_name(column.name, dialect);
}

std::string KeyedWriter::values_for(const std::string& table, const Columns& columns, Dialect dialect) const {
  std::vector<std::string> values;
  for (const Column& column : columns) values.push_back(value_for(table, column, dialect));
  return join(values);
}

RowResult<RowList> KeyedWriter::older_than_stored(Tx& tx, const Batch& batch, Rows rows, std::string_view test) const {
  const Dialect dialect = tx.dialect();
  const auto older_than = [&](const std::string& table) {
    const std::string ours = value_for(table, newer_[0], dialect);
    const bool collated = dialect == Dialect::postgres && newer_[0].type == Type::text && !ours.starts_with("CAST");
    return fmt::format("{} {} (SELECT {} FROM {} WHERE ({}) = ({})){}", ours, test, quote_name(newer_[0].name, dialect),
                       quote_table(table, dialect) + " AS t", column_list(key_, dialect),
                       values_for(table, key_, dialect), collated ? R"( COLLATE "C")" : "");
  };
  std::string sql = "SELECT _seq FROM pawl_keys AS k WHERE " + older_than(options_.table);
  if (remembers_deletions()) sql += " OR " + older_than(tombstone_table(options_.table));
  PAWL_TRY(tx.connection().load(keys_, batch, rows));
  return tx.select_rows(sql, batch, rows);
}

// Of equal versions, or with none, the later record wins. A replayed dead letter may not be the later one.
RowResult<RowList> KeyedWriter::outdated(Tx& tx, const Batch& batch, Rows rows) const {
  RowList overtaken;
  std::ranges::copy_if(rows, std::back_inserter(overtaken), [&](Row row) { return batch.verdicts[row].overtaken; });
  if (newer_.empty()) return overtaken;
  const RowList older = PAWL_TRY(older_than_stored(tx, batch, without(rows, overtaken), "<"));
  return overtaken.empty() ? older : merged(older, PAWL_TRY(older_than_stored(tx, batch, overtaken, "<=")));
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
      const char* why = tombstone ? "the tombstone's key must be its value, or a JSON object of the table's whole `key`"
                                  : "a value is required for the table's `key` or `newer`";
      return blame(row, reject(fmt::format("field \"{}\": {}", column.name, why)).error());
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
  const Result<std::int64_t> done = tx.execute(
      fmt::format("INSERT INTO {} ({}) SELECT {} FROM {} AS k WHERE true ON CONFLICT ({}) DO {}",
                  quote_table(table, dialect), column_list(columns, dialect), values_for(table, columns, dialect),
                  from.name, column_list(key_, dialect), updates.empty() ? "NOTHING" : "UPDATE SET " + join(updates)));
  if (done) return {};
  if (done.error().outcome != Outcome::fatal || complaint_in(done.error().message) != Complaint::no_unique_index)
    return Failure{done.error()};
  return fatal(fmt::format(
      R"(the table "{}" has no primary key or unique index on ({}), which `key` needs; create one, or load into a new table)",
      table, join(options_.key)));
}

RowResult<> KeyedWriter::remove(Tx& tx, const Batch& batch, Rows rows) const {
  PAWL_TRY(tx.connection().load(keys_, batch, rows));
  PAWL_TRY(tx.execute(fmt::format("DELETE FROM {} WHERE ({}) IN (SELECT {} FROM pawl_keys AS k)",
                                  quote_table(options_.table, tx.dialect()), column_list(key_, tx.dialect()),
                                  values_for(options_.table, key_, tx.dialect()))));
  if (remembers_deletions() && (rows.empty() || !batch.entries[rows.front()].deleted)) {
    PAWL_TRY(upsert(tx, tombstone_table(options_.table), keys_, versions_));
  }
  return {};
}

RowResult<RowList> KeyedWriter::write_at_once(Tx& tx, const Batch& batch, Rows rows) const {
  const RowList stale = PAWL_TRY(outdated(tx, batch, rows));
  const Contest contested = PAWL_TRY(contest(batch, without(rows, stale)));
  const RowList gone = PAWL_TRY(deletions(tx, batch, contested.winners));
  if (!gone.empty() || rows.empty()) PAWL_TRY(remove(tx, batch, gone));
  PAWL_TRY(tx.connection().load(stored_, batch, without(contested.winners, gone)));
  PAWL_TRY(upsert(tx, options_.table, stored_, stored_.columns));
  return merged(stale, contested.stale);
}

// Where rows are tied to others, order matters across keys, and so does a record that a later one overwrites. So it
// writes in runs that only put or only delete, and have each key once.
RowResult<RowList> KeyedWriter::write(Tx& tx, const Batch& batch, Rows rows) const {
  if (!shape_.entangled || rows.empty()) return write_at_once(tx, batch, rows);
  const RowList gone = PAWL_TRY(deletions(tx, batch, rows));
  RowList stale;
  std::string identity;
  while (!rows.empty()) {
    std::unordered_set<std::string> keys;
    const bool deleting = std::ranges::binary_search(gone, rows.front());
    const auto end = std::ranges::find_if(rows, [&](Row row) {
      identify(batch, row, key_, identity);
      return std::ranges::binary_search(gone, row) != deleting || !keys.insert(identity).second;
    });
    std::ranges::copy(PAWL_TRY(write_at_once(tx, batch, {rows.begin(), end})), std::back_inserter(stale));
    rows = {end, rows.end()};
  }
  return stale;
}

}  // namespace pawl::detail
