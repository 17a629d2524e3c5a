#include "state/parked.hpp"

#include "core/nullable.hpp"
#include "core/origin.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "state/turns.hpp"

namespace pawl::detail {

// A blocked record has one of these ahead of it.
Result<bool> has_parked(Tx& tx, const std::string& pipeline) {
  const Table found = PAWL_TRY(tx.indexed(R"(
    SELECT coalesce((SELECT id FROM pawl_work WHERE state = 'timer' AND pipeline = $1 ORDER BY run_at LIMIT 1),
                    (SELECT id FROM pawl_work WHERE state = 'ready' AND pipeline = $1 ORDER BY precedence DESC, id LIMIT 1),
                    (SELECT id FROM pawl_work WHERE state = 'leased' AND pipeline || '' = $1 LIMIT 1)))",
                                          {pipeline}));
  return !found.rows[0][0].is_null();
}

Result<std::int64_t> count_parked(Tx& tx, const std::string& pipeline) {
  if (!PAWL_TRY(has_parked(tx, pipeline))) return 0;
  return PAWL_TRY(tx.value("SELECT count(*) FROM pawl_work WHERE pipeline = $1 AND state <> 'dead'", {pipeline}))
      .integer();
}

Result<std::optional<ParkedRecord>> first_waiting(Tx& tx, const std::string& pipeline) {
  const Table found = PAWL_TRY(tx.query(R"(
    SELECT id, shard, record_offset, file, line, call_number, attempts, coalesce(reason, 'snoozed'), run_at,
           coalesce(cause, 'snoozed')
    FROM pawl_work
    WHERE state = 'timer' AND pipeline = $1 AND run_at > $2 ORDER BY precedence DESC, id LIMIT 1)",
                                        {pipeline, microseconds_of(tx.now())}));
  if (found.rows.empty()) return std::nullopt;
  const Values& row = found.rows[0];
  return ParkedRecord{.id = row[0].integer(),
                      .shard = row[1].text(),
                      .origin = printable(origin_text(row[1].text(), row[2].integer(), row[3].text(), row[4].integer(),
                                                      row[5].integer())),
                      .attempts = row[6].integer(),
                      .reason = row[7].text(),
                      .cause = row[9].text(),
                      .due = instant_of(row[8].integer())};
}

Result<> set_aside(Tx& tx, const std::string& pipeline, const ParkedRecord& record, const std::string& mirror) {
  PAWL_TRY(lock_turns(tx));
  const Keys keys = keys_in(PAWL_TRY(tx.query("SELECT exclusive_key FROM pawl_work WHERE id = $1", {record.id})));
  PAWL_TRY(tx.execute(R"(
    UPDATE pawl_work
    SET state = 'dead', class = 'reject', head = 0, exclusive_key = NULL, spent = 0, run_at = 0, reason = $2,
        first_failed_at = coalesce(first_failed_at, $3), last_failed_at = $3, forward_to = $4,
        cause = 'skipped by an operator'
    WHERE id = $1)",
                      {record.id, printable("skipped by an operator (" + record.reason + ")"),
                       microseconds_of(tx.now()), or_null(mirror)}));
  PAWL_TRY(tx.execute("UPDATE pawl_pipelines SET dead = dead + 1 WHERE name = $1", {pipeline}));
  return pass_turns(tx, keys);
}

}  // namespace pawl::detail
