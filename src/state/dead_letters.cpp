#include "state/dead_letters.hpp"

#include <fmt/format.h>

#include <set>

#include "core/json_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

// "00-<trace id>-<span id>-01", as W3C Trace Context has it.
std::string trace_id_of(const Batch& batch, Row row) {
  const std::string parent = batch.header(row, "traceparent").value_or("");
  return parent.size() >= 55 ? printable(parent.substr(3, 32)) : "";
}

Value bytes_or_null(Cell cell) { return cell.is_null() ? Value{} : Value{Bytes{std::string{cell.text()}}}; }

struct Condition {
  std::string sql;
  Values parameters;
};

Condition matching(const DeadLetterFilter& filter, Dialect dialect) {
  Condition condition{.sql = "true", .parameters = {}};
  const auto add = [&condition](std::string_view test, const std::string& wanted) {
    if (wanted.empty()) return;
    condition.parameters.emplace_back(printable(wanted));
    condition.sql += " AND " + fmt::format(fmt::runtime(test), condition.parameters.size());
  };
  add("pipeline = ${}", filter.pipeline);
  add("class = ${}", filter.failure_class);
  add(dialect == Dialect::sqlite ? "instr(reason, ${}) > 0" : "strpos(reason, ${}) > 0", filter.reason);
  if (!filter.ids.empty()) condition.sql += fmt::format(" AND id IN ({})", fmt::join(filter.ids, ", "));
  return condition;
}

std::optional<std::string> text_or_none(const Value& value) {
  return value.is_null() ? std::nullopt : std::optional{value.text()};
}

DeadLetter dead_letter_in(const Values& row) {
  DeadLetter letter{.id = row[0].integer(),
                    .pipeline = row[1].text(),
                    .failure_class = row[2].text(),
                    .reason = row[3].text(),
                    .file = row[5].text(),
                    .line = row[6].integer(),
                    .partition = row[7].integer(),
                    .message = {.offset = row[8].integer(),
                                .value = text_or_none(row[9]),
                                .key = text_or_none(row[10]),
                                .headers = unpack_pairs(row[11].text())},
                    .attempts = row[13].integer(),
                    .first_failure = instant_of(row[14].integer()),
                    .last_failure = instant_of(row[15].integer()),
                    .trace_id = row[16].text(),
                    .version = row[17].text(),
                    .replayable = row[18].integer() != 0,
                    .queued = row[19].text() != "dead"};
  if (!row[12].is_null()) letter.message.time = instant_of(row[12].integer());
  letter.origin = letter.file.empty() ? fmt::format("{}@{}", row[4].text(), letter.message.offset)
                                      : fmt::format("{}:{}", letter.file, letter.line);
  return letter;
}

void add_claimed(Batch& batch, const Values& row) {
  const auto copied = [&batch](const Value& value) {
    return value.is_null() ? Cell{} : Cell{batch.arena.copy(value.text())};
  };
  batch.add({.raw = copied(row[9]).text(),
             .key = copied(row[10]),
             .headers = copied(row[11]).text(),
             .time = row[12].is_null() ? Cell{} : Cell{row[12].integer()},
             .offset = row[6].integer(),
             .line = row[7].integer(),
             .seq = row[8].integer(),
             .shard = static_cast<std::uint32_t>(batch.shards.size()),
             .deleted = row[9].is_null()});
  batch.shards.push_back({.name = row[2].text(),
                          .partition = row[3].integer(),
                          .file = row[4].text(),
                          .header = row[5].text(),
                          .work_id = row[0].integer(),
                          .token = row[1].integer()});
}

}  // namespace

Result<> set_aside(Tx& tx, const std::string& pipeline, const Batch& batch, Row row, const Rejection& rejection) {
  const Shard& shard = batch.shard_of(row);
  const Entry& entry = batch.entries[row];
  Values values{to_string(rejection.error.outcome), printable(rejection.error.text()), rejection.attempts,
                microseconds_of(tx.now()), version()};
  if (shard.work_id != 0) {
    values.emplace_back(shard.work_id);
    PAWL_TRY(tx.execute(R"(
      UPDATE pawl_work SET state = 'dead', class = $1, reason = $2, attempts = attempts + $3, last_failed_at = $4, version = $5
      WHERE id = $6)",
                        values));
    return {};
  }
  values.insert(values.end(),
                {microseconds_of(tx.now() - rejection.failing_for), pipeline, entry.cut_short ? 0 : 1,
                 trace_id_of(batch, row), shard.name, shard.partition, entry.offset, shard.file, entry.line, entry.seq,
                 Bytes{shard.header}, bytes_or_null(entry.deleted ? Cell{} : Cell{entry.raw}), bytes_or_null(entry.key),
                 Bytes{std::string{entry.headers}}, to_value(entry.time, Type::integer)});
  PAWL_TRY(tx.execute(R"(
    INSERT INTO pawl_work (state, class, reason, attempts, last_failed_at, version, first_failed_at, pipeline, replayable,
                           trace_id, shard, part, record_offset, file, line, seq, csv_header, payload, record_key,
                           headers, record_time)
    VALUES ('dead', $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20))",
                      values));
  return {};
}

Result<> forget_dead_letters(Tx& tx, const std::string& pipeline, const std::string& shard) {
  PAWL_TRY(tx.execute("DELETE FROM pawl_work WHERE pipeline = $1 AND shard = $2", {pipeline, shard}));
  return {};
}

Result<std::vector<DeadLetter>> read_dead_letters(Tx& tx, const DeadLetterFilter& filter, const Page& page) {
  const Condition condition = matching(filter, tx.dialect());
  const Table table =
      PAWL_TRY(tx.query(fmt::format(R"(
    SELECT id, pipeline, class, reason, shard, file, line, part, record_offset, {}, record_key, headers, record_time,
           attempts, first_failed_at, last_failed_at, trace_id, version, replayable, state
    FROM pawl_work WHERE {} AND id > {} ORDER BY id LIMIT {})",
                                    page.payloads ? "payload" : "NULL", condition.sql, page.after_id, page.size),
                        condition.parameters));
  std::vector<DeadLetter> letters;
  letters.reserve(table.rows.size());
  for (const Values& row : table.rows) letters.push_back(dead_letter_in(row));
  return letters;
}

Result<std::int64_t> count_dead_letters(Tx& tx, const DeadLetterFilter& filter) {
  const Condition condition = matching(filter, tx.dialect());
  return PAWL_TRY(tx.value("SELECT count(*) FROM pawl_work WHERE " + condition.sql, condition.parameters)).integer();
}

Result<std::int64_t> queue_replay(Tx& tx, const DeadLetterFilter& filter) {
  const Condition condition = matching(filter, tx.dialect());
  return tx.execute(R"(UPDATE pawl_work SET state = CASE state WHEN 'dead' THEN 'ready' ELSE state END
                       WHERE replayable = 1 AND )" +
                        condition.sql,
                    condition.parameters);
}

Result<std::int64_t> discard_dead_letters(Tx& tx, const DeadLetterFilter& filter) {
  const Condition condition = matching(filter, tx.dialect());
  return tx.execute("DELETE FROM pawl_work WHERE " + condition.sql, condition.parameters);
}

Result<bool> replay_is_due(Tx& tx, const std::string& pipeline) {
  return !PAWL_TRY(tx.value(R"(SELECT 1 FROM pawl_work WHERE pipeline = $1 AND state IN ('ready', 'leased')
                               AND (state = 'ready' OR run_at <= $2) LIMIT 1)",
                            {pipeline, microseconds_of(tx.now())}))
              .is_null();
}

Result<> claim_replays(Tx& tx, const std::string& pipeline, const Budget& budget, Duration lease, Batch& batch) {
  PAWL_TRY(tx.execute("UPDATE pawl_work SET state = 'ready' WHERE pipeline = $1 AND state = 'leased' AND run_at <= $2",
                      {pipeline, microseconds_of(tx.now())}));
  const Table ready =
      PAWL_TRY(tx.query("SELECT id FROM pawl_work WHERE pipeline = $1 AND state = 'ready' ORDER BY seq LIMIT $2",
                        {pipeline, budget.records}));
  for (const Values& id : ready.rows) {
    const Table claimed = PAWL_TRY(tx.query(R"(
      UPDATE pawl_work SET state = 'leased', run_at = $2, token = token + 1 WHERE id = $1
      RETURNING id, token, shard, part, file, csv_header, record_offset, line, seq, payload, record_key, headers, record_time)",
                                            {id[0], microseconds_of(tx.now() + lease)}));
    for (const Values& row : claimed.rows) add_claimed(batch, row);
    if (batch.arena.size() >= budget.bytes) break;
  }
  return {};
}

Result<> keep_leased(Tx& tx, const std::string& pipeline, const Batch& batch, RowList& rows) {
  const Table leased =
      PAWL_TRY(tx.query(fmt::format("SELECT id, token FROM pawl_work WHERE pipeline = $1 AND state = 'leased' {}",
                                    tx.dialect() == Dialect::postgres ? "FOR UPDATE" : ""),
                        {pipeline}));
  std::set<std::pair<std::int64_t, std::int64_t>> leases;
  for (const Values& row : leased.rows) leases.emplace(row[0].integer(), row[1].integer());
  std::erase_if(rows,
                [&](Row row) { return !leases.contains({batch.shard_of(row).work_id, batch.shard_of(row).token}); });
  return {};
}

Result<> complete_replays(Tx& tx, const Batch& batch, Rows rows) {
  for (const Row row : rows) {
    PAWL_TRY(tx.execute("DELETE FROM pawl_work WHERE id = $1 AND state = 'leased'", {batch.shard_of(row).work_id}));
  }
  return {};
}

Result<> release_replays(Tx& tx, const std::string& pipeline) {
  PAWL_TRY(tx.execute("UPDATE pawl_work SET state = 'ready' WHERE pipeline = $1 AND state = 'leased'", {pipeline}));
  return {};
}

}  // namespace pawl::detail
